import { Console } from "node:console";
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { bundleTarget } from "../../audit/targets/bundle.ts";
import { chartTarget } from "../../audit/targets/chart.ts";
import { manifestsTarget } from "../../audit/targets/manifests.ts";
import type { Placing, Target } from "../../audit/targets/target.ts";
import { isEngineFile } from "../../engines/files/locate.ts";
import { isBundleFolder } from "../../packaging/olm/folder.ts";
import { SetpointError } from "../../wire/errors.ts";
import { bytesOf } from "../../wire/input.ts";
import { decodeText, lineAt } from "../../wire/text.ts";
import { readYaml } from "../../wire/yaml.ts";
import type { ConnectFlags } from "../connect.ts";
import { oneOf } from "../flags.ts";
import { type InstallFlags, installOptions } from "../install-flags.ts";
import { isEngineAt, locateOperator, shownPath, statOf } from "../load/locate.ts";
import { shippedOperator } from "../load/shipped.ts";
import { UsageError } from "../terminal.ts";

export interface TargetFlags
  extends ConnectFlags,
    Pick<InstallFlags, "namespace" | "watchNamespace" | "image"> {
  readonly type?: string;
  readonly cluster?: boolean;
  readonly values?: readonly string[];
  readonly set?: readonly string[];
  readonly insecureRegistry?: readonly string[];
}

export interface ReadTarget extends Target {
  /** Only an operator's waivers are found unasked: a stranger's bundle or chart must not excuse itself. */
  readonly waiversFile?: string;
}

const TYPES = ["bundle", "chart", "manifests", "operator"] as const;
type Type = (typeof TYPES)[number];
/** A URL, an image with a tag, or anything with a digest. */
const ELSEWHERE = /^\w+:\/\/|\/[^/]+:[\w.-]+$|@sha256:/;

export function namesCluster({ cluster, kubeconfig, context }: TargetFlags): boolean {
  return Boolean(cluster) || kubeconfig !== undefined || context !== undefined;
}

/** A flag that had no effect would leave the user believing in an audit that was not made. */
export function refuseFlags<T extends object>(
  flags: T,
  names: readonly (keyof T & string)[],
  problem: string,
): void {
  const given = names.find((name) => flags[name] !== undefined);
  if (given) throw new UsageError(`--${given.replace(/[A-Z]/g, "-$&").toLowerCase()} ${problem}.`);
}

export async function readTarget(path: string | undefined, flags: TargetFlags): Promise<ReadTarget> {
  const { namespace, scope } = installOptions(flags);
  if (namesCluster(flags) === (path !== undefined))
    throw new UsageError("Give one thing to audit: a bundle, manifests, a chart, an operator or --cluster.");
  const type =
    path === undefined
      ? undefined
      : flags.type === undefined
        ? await typeOf(path)
        : oneOf("--type", flags.type, TYPES);
  if (type !== "chart") refuseFlags(flags, ["values", "set"], "is only for a chart");
  if (type !== "operator") refuseFlags(flags, ["image"], "is only for an operator");
  if (type !== "operator" && type !== "bundle")
    refuseFlags(flags, ["watchNamespace"], "is only for a bundle or an operator");
  if (path !== undefined && type) return read(type, path, { namespace, watched: scope }, flags);
  refuseFlags(flags, ["type"], "does not go with a cluster");
  const [{ withClient }, { clusterTarget }] = await Promise.all([
    import("../connect.ts"),
    import("../../audit/targets/cluster.ts"),
  ]);
  return withClient(flags, (client) => clusterTarget(client, namespace));
}

/** Another version, placed as the target is. */
export async function earlierTarget(
  path: string,
  { namespace, watching }: Target,
  flags: TargetFlags,
): Promise<Target> {
  // Whoever named the type, so that no code would run, means it for both.
  const type = flags.type === undefined ? await typeOf(path) : oneOf("--type", flags.type, TYPES);
  return read(type, path, { namespace, watched: installOptions(flags).scope, beside: watching }, flags);
}

async function typeOf(path: string): Promise<Type> {
  const found = path === "-" ? undefined : statOf(path);
  if (!found) return shippedOperator(path) ? "operator" : ELSEWHERE.test(path) ? "bundle" : "manifests";
  if (!found.isDirectory()) {
    if (/\.[cm]?[jt]s$/.test(path) || isEngineAt(path)) return "operator";
    if (!/\.(tar|tgz|tar\.gz)$/.test(path)) return "manifests";
    return (await withBundleFolder(path, {}, isBundleFolder).catch(() => false)) ? "bundle" : "chart";
  }
  if (isBundleFolder(path)) return "bundle";
  if (statOf(join(path, "Chart.yaml"))) return "chart";
  return isEngineAt(path) || holdsOperator(path) ? "operator" : "manifests";
}

/** Loading an operator runs its code, so any project's index.js is not enough. */
function holdsOperator(folder: string): boolean {
  try {
    const entry = locateOperator(folder);
    if (isEngineFile(entry)) return false;
    return basename(entry).startsWith("operator.") || /["']setpoint["']/.test(readFileSync(entry, "utf8"));
  } catch {
    return false;
  }
}

async function read(type: Type, path: string, placing: Placing, flags: TargetFlags): Promise<ReadTarget> {
  if (type === "operator") return operatorTarget(path, placing, flags.image);
  if (type === "bundle" && (ELSEWHERE.test(path) || statOf(path)))
    return withBundleFolder(path, flags, (folder, name) => bundleTarget(folder, placing, name));
  if (!(type === "manifests" && path === "-") && !statOf(path))
    throw new SetpointError(
      `${path} does not exist: give a bundle, manifests, a chart or an operator on this machine, or pipe manifests to "setpoint audit -".`,
    );
  if (type === "manifests") return manifestsTarget(path, placing);
  const { withScratch } = await import("../load/load.ts");
  return withScratch(async (scratch) => {
    const values: string[] = [];
    // Helm would fetch a URL, and refuses a path with a stray "%". It is given copies.
    for (const [index, file] of (flags.values ?? []).entries()) {
      const bytes = await bytesOf(file === "-" ? process.stdin : createReadStream(file), file);
      readYaml(bytes, file);
      values.push(join(scratch, `values-${index + 1}.yaml`));
      writeFileSync(values[index] as string, decodeText(bytes, file));
    }
    return chartTarget(path, { ...placing, helm: await helm(), values, set: flags.set });
  });
}

/** From wherever `install` takes a bundle. */
async function withBundleFolder<T>(
  place: string,
  { insecureRegistry: insecure }: TargetFlags,
  use: (folder: string, name: string) => T,
): Promise<T> {
  const [{ BUNDLE }, { withSource }, { parseSource }] = await Promise.all([
    import("../../lifecycle/sources/bundles.ts"),
    import("../../lifecycle/sources/open.ts"),
    import("../../lifecycle/sources/source.ts"),
  ]);
  return withSource(parseSource(place), BUNDLE, { insecure }, async ({ name, unpack }) =>
    use(await unpack(), name),
  );
}

/** The user's own Helm, or else one from conda-forge. */
async function helm(): Promise<string> {
  const [{ findHelm }, { onPath }, { settingOf }, { programPath }] = await Promise.all([
    import("../../engines/programs/helm.ts"),
    import("../../testing/programs/conda.ts"),
    import("../../testing/programs/find.ts"),
    import("../../testing/programs/program.ts"),
  ]);
  const wanted = {
    program: "helm",
    package: "kubernetes-helm",
    version: "3",
    versionArgs: ["version", "--short"],
  };
  const setting = settingOf();
  return setting.env.SETPOINT_HELM || onPath("helm", setting)[0] ? findHelm() : programPath(wanted);
}

async function operatorTarget(
  path: string,
  placing: Placing,
  image: string | undefined,
): Promise<ReadTarget> {
  const [{ loadOperator }, { manifestsOf }, { beside }] = await Promise.all([
    import("../load/load.ts"),
    import("../../packaging/manifests.ts"),
    import("./manifests-project.ts"),
  ]);
  const entry = locateOperator(path);
  // What the author's code logs as it loads must not end up among the findings.
  globalThis.console = new Console(process.stderr);
  const operator = await loadOperator(entry);
  const { namespace = operator.name, watched: scope } = placing;
  const text = readFileSync(entry, "utf8");
  const origin = {
    file: shownPath(entry),
    line: lineAt(text, Math.max(0, text.search(/\bexport default\b/))),
  };
  const waiversFile = beside(entry, "audit-waivers.yaml");
  // Without --image there is none to judge.
  const objects = manifestsOf(operator, {
    namespace,
    scope,
    image: image ?? `${operator.name}@sha256:${"0".repeat(64)}`,
  });
  return {
    objects,
    namespace,
    notes: [],
    originOf: () => origin,
    waiversFile: waiversFile && shownPath(waiversFile),
  };
}
