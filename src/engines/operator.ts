import { statSync } from "node:fs";
import { relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { environment } from "../client/environment.ts";
import type { Controller } from "../runtime/controller.ts";
import type { ImageOptions } from "../runtime/image.ts";
import { type Operator, operator } from "../runtime/operator.ts";
import { SetpointError } from "../wire/errors.ts";
import { digest } from "../wire/names.ts";
import { sharesOf } from "./dispatch.ts";
import { type Engine, openProject, type Project, type Source, shownFile } from "./files/index.ts";
import { ENGINE_FILES, engineFileIn } from "./files/locate.ts";
import { ENGINE_NAMES, type EngineName } from "./files/settings.ts";

type Load = (sources: Source[], project: Project) => Promise<Engine>;

/** An operator loads only the engines that it uses. */
const ENGINES: Record<EngineName, Load> = {
  helm: async (watches, project) => (await import("./helm/load.ts")).loadHelm(watches, project),
  ansible: async (watches, project) => (await import("./ansible/load.ts")).loadAnsible(watches, project),
  kudo: async ([file], project) => (await import("./kudo/load.ts")).loadKudo(file as Source, project),
  hooks: async (documents, project) => (await import("./hooks/load.ts")).loadHooks(documents, project),
};

/**
 * The operator that another tool's file describes: a watches.yaml of Helm charts and Ansible roles, a KUDO
 * operator.yaml, or Metacontroller's controllers. A folder stands for the one of those that it holds.
 */
export async function engineOperator(location: string | URL): Promise<Operator> {
  const project = openProject(fileAt(location));
  const shares = sharesOf(project);
  const idle = ENGINE_NAMES.find((name) => !shares.has(name) && project.written[name] != null);
  if (idle)
    project.section(idle).refuse(`is for an engine that ${shownFile(project.file)} does not use: remove it`);
  const engines: Engine[] = [];
  for (const [name, sources] of shares) engines.push(await ENGINES[name](sources, project));
  const controllers = toldApart(engines.flatMap((engine) => engine.controllers));
  const firstKind = `${controllers[0]?.kind.kind.toLowerCase().slice(0, 54)}-operator`;
  const name = project.settings.name ?? engines.find((engine) => engine.name)?.name ?? firstKind;
  return operator({ name, controllers, image: imageOf(project, engines) });
}

/** Kinds of two groups may share a name, and watches.yaml cannot name their controllers. The first keeps its own. */
function toldApart(controllers: readonly Controller[]): Controller[] {
  return controllers.map((each) => {
    const { name, kind } = each;
    const first = controllers.find((other) => other.name === name && other.kind.kind === kind.kind);
    if (first?.kind.group === kind.group) return each;
    return Object.freeze({ ...each, name: `${name.slice(0, 54)}-${digest(kind.group, 8)}` });
  });
}

function fileAt(location: string | URL): string {
  const path =
    typeof location === "string" && !location.startsWith("file:") ? location : fileURLToPath(location);
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  const file = engineFileIn(path);
  if (file) return file;
  throw new SetpointError(`${shownFile(path)} has none of ${ENGINE_FILES.join(", ")}: name the file.`);
}

function imageOf(project: Project, engines: readonly Engine[]): ImageOptions {
  const images = engines.map(({ image }) => image ?? {});
  const written = project.written.image;
  const paths = [...project.files, ...images.flatMap(({ files = [] }) => files), ...(written?.files ?? [])];
  const files = paths.map((path) => relative(project.folder, project.path(path)).replaceAll(sep, "/") || ".");
  const helm = images.some(({ programs }) => programs?.includes("helm"));
  return {
    files: [...new Set(files)],
    needs: [...new Set(images.flatMap(({ needs = [] }) => needs))],
    programs: { ...(helm && { helm: environment().SETPOINT_HELM || "helm" }), ...written?.programs },
  };
}
