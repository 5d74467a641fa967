import { type Environment, environment } from "../../client/environment.ts";
import { findProgram } from "./find.ts";

/** The path of helm: SETPOINT_HELM, or else the first on PATH. */
export function findHelm(env: Environment = environment()): string {
  return findProgram("helm", { variable: "SETPOINT_HELM", remedy: "install Helm 3 or 4", env });
}

/** What helm gave as the cause of its failure, without its warnings and its advice about flags. */
export function helmFailure(stderr: string): string {
  const cause = /^Error: (.*)/ms.exec(stderr)?.[1] ?? stderr;
  return cause.replace(/\s*Use --debug flag.*/s, "").trim() || "helm ended without saying why";
}
