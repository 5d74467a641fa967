// Runs the helm program as one reconcile.
import { environment } from "../../../client/environment.ts";
import { ReconcileError } from "../../../runtime/outcome.ts";
import { SetpointError } from "../../../wire/errors.ts";
import { oneLine } from "../../../wire/text.ts";
import { withGateway } from "../../gateway/index.ts";
import { valuesFor } from "../../programs/chart.ts";
import { writeChart } from "../../programs/chart-files.ts";
import { findHelm, helmFailure } from "../../programs/helm.ts";
import { Programs, type Workspace } from "../../programs/programs.ts";
import { ProgramError } from "../../programs/run.ts";
import { renderTemplates } from "../../programs/templates.ts";
import { overridden } from "../overrides.ts";
import type { Guard } from "./guard.ts";
import { NOT_DECLARED, type Site } from "./site.ts";

export type Operation = "install" | "upgrade" | "rollback" | "uninstall";

const FAILURES = {
  install: "InstallError",
  upgrade: "UpgradeError",
  rollback: "RollbackError",
  uninstall: "UninstallError",
} as const;
/** One run may wait for hooks before its objects and after them. */
export const HOOKS_PER_RUN = 3;

/** The program, which is not run until there is something to do. */
export class Helm {
  readonly #programs: Programs;
  readonly #env = { ...environment() };
  #found: { readonly path: string; readonly major: number } | undefined;

  constructor(concurrency: number) {
    this.#programs = new Programs({ concurrency });
  }

  find(): string {
    return findHelm(this.#env);
  }

  async open(site: Site): Promise<Session> {
    const work = await this.#programs.open({ signal: site.ctx.signal });
    try {
      this.#found ??= await identify(work, this.find());
      return new Session(site, work, this.#found.path, this.#found.major);
    } catch (error) {
      await work[Symbol.asyncDispose]();
      throw error;
    }
  }
}

async function identify(work: Workspace, path: string): Promise<{ path: string; major: number }> {
  const { stdout } = await work.run(path, ["version", "--short"], { timeout: "1m" });
  const [, major, minor] = /^v(\d+)\.(\d+)/.exec(stdout)?.map(Number) ?? [];
  if (major === 4 || (major === 3 && Number(minor) >= 13)) return { path, major };
  throw new SetpointError(
    `${path} is not Helm 3.13 or later, or Helm 4 (${oneLine(stdout, 60)}): install one.`,
  );
}

export class Session implements AsyncDisposable {
  readonly #site: Site;
  readonly #work: Workspace;
  readonly #path: string;
  readonly #major: number;
  #chart: Promise<string> | undefined;
  #values: Promise<object> | undefined;

  constructor(site: Site, work: Workspace, path: string, major: number) {
    this.#site = site;
    this.#work = work;
    this.#path = path;
    this.#major = major;
  }

  /** The spec, which is only ever data, under the overrides, which may be templates. */
  values(): Promise<object> {
    const { blueprint, parent } = this.#site;
    const templated = blueprint.overrides.filter(({ text }) => text.includes("{{"));
    const rendering = {
      templates: Object.fromEntries(templated.map(({ key, text }) => [key, text])),
      renders: templated.map(({ key }) => ({ template: key, context: {} })),
    };
    this.#values ??= renderTemplates(this.#work, this.#path, rendering).then((texts) =>
      overridden(
        parent.spec ?? {},
        blueprint.overrides.map((each) => ({ ...each, text: texts[templated.indexOf(each)] ?? each.text })),
      ),
    );
    return this.#values;
  }

  /** Resolves to what helm printed. Its requests pass the guard, and then go out through `ctx.client`. */
  async run(operation: Operation, guard: Guard, ...more: string[]): Promise<string> {
    const { blueprint, ctx, name, namespace } = this.#site;
    const args = [operation, name, ...more, `--namespace=${namespace}`, `--timeout=${blueprint.timeout}ms`];
    let input: string | undefined;
    if (operation === "install" || operation === "upgrade") {
      this.#chart ??= writeChart(this.#work, blueprint.chart);
      const values = valuesFor(await this.values());
      args.push(await this.#chart, ...values.flags, "--disable-openapi-validation");
      input = values.input;
    }
    args.push(...this.#flagsFor(operation));
    const options = {
      client: ctx.client,
      access: blueprint.access,
      amend: guard.amend,
      observe: guard.observe,
    };
    return withGateway(options, async (gateway) => {
      const env = {
        KUBECONFIG: await this.#work.write(`kubeconfig-${crypto.randomUUID()}`, gateway.kubeconfig),
      };
      const timeout = HOOKS_PER_RUN * blueprint.timeout + 60_000;
      const ended = await this.#work
        .run(this.#path, args, { input, env, timeout })
        .catch((error: unknown) => {
          if (error instanceof ProgramError) return { code: 1, stdout: "", stderr: error.message };
          throw error;
        });
      if (ended.code === 0) return ended.stdout;
      if (guard.refusal) throw guard.refusal;
      const cause = gateway.scrub(helmFailure(ended.stderr)).replaceAll(this.#work.path, "");
      const refusals = gateway.refusals.filter((each) => !cause.includes(each));
      const message = guard.redact([cause.replace(/^[A-Z]+ FAILED: /, ""), ...refusals].join(" "));
      const reason = refusals.length < gateway.refusals.length ? NOT_DECLARED : FAILURES[operation];
      throw new ReconcileError(reason, `helm ${operation} failed: ${oneLine(message, 1500)}`);
    });
  }

  #flagsFor(operation: Operation): string[] {
    if (operation === "uninstall") return [];
    // Server-side apply could not remove a field that the runtime holds too, so both versions patch.
    const flags = this.#major >= 4 ? ["--server-side=false"] : [];
    if (operation === "install") return [...flags, "--replace"];
    if (this.#site.asks(`${operation}-force`)) flags.push(this.#major >= 4 ? "--force-replace" : "--force");
    return [...flags, "--history-max=10", ...(operation === "upgrade" ? ["--reset-values"] : [])];
  }

  [Symbol.asyncDispose](): PromiseLike<void> {
    return this.#work[Symbol.asyncDispose]();
  }
}
