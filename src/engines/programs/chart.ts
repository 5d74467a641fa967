import { stringifyJson } from "../../wire/json.ts";
import { isDnsLabel, isDnsSubdomain } from "../../wire/names.ts";
import { isRecord, type UnknownObject } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import { readObjects } from "../../wire/yaml.ts";
import { ChartError, type ChartFiles, readChart, writeChart } from "./chart-files.ts";
import { helmFailure } from "./helm.ts";
import type { Workspace } from "./programs.ts";

export interface ChartRendering {
  /** A folder or an archive, or what `readChart` made of one. */
  readonly chart: string | Pick<ChartFiles, "files">;
  readonly values?: object;
  readonly release: string;
  readonly namespace: string;
  /** For `.Capabilities`. */
  readonly kubeVersion?: string;
  readonly apiVersions?: readonly string[];
}

export interface RenderedChart {
  /** In the order in which Helm installs them, those of `crds/` first. */
  readonly objects: UnknownObject[];
  /** Without the chart's tests. */
  readonly hooks: UnknownObject[];
}

export const HOOK = "helm.sh/hook";
const MAX_RELEASE_NAME = 53;

/** Renders a chart. It reaches no cluster, network or plugin, and no file outside the chart. */
export async function renderChart(
  work: Workspace,
  helm: string,
  { chart, values = {}, release, namespace, kubeVersion = "1.34.0", apiVersions = [] }: ChartRendering,
): Promise<RenderedChart> {
  demandReleaseName(release);
  if (!isDnsLabel(namespace)) throw new ChartError(`"${oneLine(namespace, 80)}" cannot name a namespace.`);
  const folder = await writeChart(work, typeof chart === "string" ? await readChart(chart) : chart);
  const { flags, input } = valuesFor(values);
  const { code, stdout, stderr } = await work.run(
    helm,
    [
      ...["template", release, folder, `--namespace=${namespace}`, "--include-crds"],
      `--kube-version=${kubeVersion}`,
      ...apiVersions.map((version) => `--api-versions=${version}`),
      ...flags,
    ],
    { input, timeout: "1m", env: { KUBECONFIG: "/dev/null" } },
  );
  if (code !== 0) throw new ChartError(oneLine(helmFailure(stderr).replaceAll(folder, "chart"), 600));
  const all = readObjects(stdout, "what the chart renders");
  const eventsOf = ({ metadata }: UnknownObject): string[] | undefined =>
    metadata?.annotations?.[HOOK]?.split(",");
  return {
    objects: all.filter((object) => !eventsOf(object)),
    hooks: all.filter((object) => !isTest(eventsOf(object) ?? [])),
  };
}

/** Whether only `helm test` runs a hook. Helm's `--skip-tests` also drops one that has other events too. */
export function isTest(events: readonly string[]): boolean {
  return events.every((event) => /^\s*test/i.test(event));
}

/** A name that passes this cannot be taken for a flag. */
export function isReleaseName(name: string): boolean {
  return isDnsSubdomain(name) && name.length <= MAX_RELEASE_NAME;
}

export function demandReleaseName(name: string): void {
  if (isReleaseName(name)) return;
  throw new ChartError(
    `"${oneLine(name, 80)}" cannot name a Helm release: use at most ${MAX_RELEASE_NAME} lower-case letters, digits, dots and dashes.`,
  );
}

/** How helm is given values: as data, on its standard input. */
export function valuesFor(values: object): { flags: string[]; input: string } {
  // Helm reads JSON as YAML, which folds or refuses these characters unless they are escaped.
  const input = stringifyJson(values).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
  const integers = largeIntegers(values, "").slice(0, 200);
  return { input, flags: ["--values=-", ...integers.map((assignment) => `--set=${assignment}`)] };
}

/** Helm makes a float of each number in a file, and prints a million as 1e+06. Only `--set` keeps an integer. */
function largeIntegers(value: unknown, path: string): string[] {
  if (path.length > 500) return [];
  if (Array.isArray(value))
    return value.slice(0, 65_536).flatMap((item, index) => largeIntegers(item, `${path}[${index}]`));
  if (isRecord(value))
    return Object.entries(value).flatMap(([key, item]) =>
      /^\w[\w-]*$/.test(key) ? largeIntegers(item, path ? `${path}.${key}` : key) : [],
    );
  const isLarge =
    typeof value === "bigint" || (Number.isSafeInteger(value) && Math.abs(Number(value)) >= 1e6);
  return isLarge ? [`${path}=${String(value)}`] : [];
}
