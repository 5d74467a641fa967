import { execFile } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { devNull } from "node:os";
import { basename, join, resolve } from "node:path";
import { promisify } from "node:util";
import { environment } from "../../client/environment.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import type { KubeObject } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import { readDocuments } from "../../wire/yaml.ts";
import { MAX_MIB } from "../../wire/yaml-limits.ts";
import { type Path, textAt } from "../fields.ts";
import type { Origin } from "../findings.ts";
import { objectsOf } from "./documents.ts";
import type { Placing, Target } from "./target.ts";

export interface ChartOptions extends Placing {
  /** The path of the program. */
  readonly helm: string;
  /** Paths that Helm can read as URLs. */
  readonly values?: readonly string[];
  readonly set?: readonly string[];
}

const SECONDS = 60;
const SOURCE = /^# Source: [^/]+\/(.+)$/;

/** What Helm makes of a chart's folder or archive, with its CRDs and hooks. No cluster is asked. */
export async function chartTarget(chart: string, options: ChartOptions): Promise<Target> {
  const { namespace = "default" } = options;
  const text = await render(chart, namespace, options);
  const lines = text.split(/\r\n?|\n/);
  const origins = new Map<KubeObject, (field: Path) => Origin>();
  for (const document of readDocuments(text, `what Helm made of ${chart}`)) {
    for (const { object, path } of objectsOf(document).filter((each) => !isTest(each.object)))
      origins.set(object, (field) =>
        originIn(chart, lines, document.lineOf([...path, ...field]), object.kind),
      );
  }
  if (origins.size === 0)
    throw new SetpointError(`The chart ${chart} makes no objects: turn its parts on with --values or --set.`);
  return {
    objects: [...origins.keys()],
    namespace,
    notes: [],
    originOf: (object, field) => origins.get(object)?.(field),
  };
}

/** Helm's own --skip-tests would also drop a hook that runs at the install too. */
function isTest(object: KubeObject): boolean {
  const events = textAt(object, "metadata", "annotations", "helm.sh/hook")?.split(",");
  return events?.every((event) => /^test(-success)?$/i.test(event.trim())) ?? false;
}

async function render(
  chart: string,
  namespace: string,
  { helm, values = [], set = [] }: ChartOptions,
): Promise<string> {
  const args = [
    ...["template", "release", resolve(chart), "--include-crds", `--namespace=${namespace}`],
    // Some builds of Helm would otherwise assume a Kubernetes too old for the chart.
    "--kube-version=1.34.0",
    ...values.map((file) => `--values=${file}`),
    ...set.map((pair) => `--set=${pair}`),
  ];
  try {
    const { stdout } = await promisify(execFile)(helm, args, {
      env: { ...environment(), KUBECONFIG: devNull },
      maxBuffer: MAX_MIB * 2 ** 20,
      timeout: SECONDS * 1000,
      killSignal: "SIGKILL",
    });
    return stdout;
  } catch (error) {
    const { stderr = "", killed, code } = error as { stderr?: string; killed?: boolean; code?: unknown };
    if (killed || code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER")
      throw new SetpointError(
        `The chart ${basename(chart)} renders for more than ${SECONDS} s or ${MAX_MIB} MiB: check its loops.`,
      );
    const cause =
      /^Error: (.*)/ms.exec(stderr)?.[1]?.replace(/Use --debug flag.*/s, "") ?? (stderr || messageOf(error));
    throw new SetpointError(
      `Helm cannot render ${chart} (${oneLine(cause, 500)}): correct the chart, or give what it needs with --values or --set.`,
    );
  }
}

/** Helm names the template of each object, but not the line: that is found by its text. */
function originIn(chart: string, rendered: readonly string[], line: number, kind: string): Origin {
  const start = rendered.slice(0, line).findLastIndex((each) => SOURCE.test(each));
  const inner = SOURCE.exec(rendered[start] ?? "")?.[1] ?? "";
  if (!statSync(chart).isDirectory()) return { file: chart, note: `It is in ${inner}.` };
  const file = join(chart, inner);
  if (inner.split("/").includes("..") || !statSync(file, { throwIfNoEntry: false })?.isFile())
    return { file: join(chart, "Chart.yaml"), note: `It is in ${inner}.` };
  const template = readFileSync(file, "utf8").split("\n");
  const from = Math.max(
    0,
    template.findIndex((each) => each.trimEnd() === `kind: ${kind}`),
  );
  const above = rendered.slice(start, line);
  const keyOf = (text: string): string => text.trim().split(": ")[0] ?? "";
  // The nth such line of the object is taken to come from the nth of its template.
  for (const likeness of [(text: string): string => text.trim(), keyOf]) {
    const isLike = (text: string): boolean => likeness(text) === likeness(above.at(-1) ?? "");
    const candidates = template.flatMap((text, index) => (index >= from && isLike(text) ? index + 1 : []));
    const found = candidates[above.filter(isLike).length - 1] ?? candidates.at(-1);
    if (found) return { file, line: found };
  }
  return { file, line: from + 1 };
}
