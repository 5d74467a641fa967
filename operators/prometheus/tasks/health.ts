// What the helper measures. Each change in its report wakes the operator, so small ones are held back.
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import type { GrowthLimits } from "../exchange/bundle.ts";
import type { Health } from "../exchange/report.ts";
import type { LocalServer } from "./server.ts";

const EXAMPLES = 5;

/** The earlier value, for as long as the new one is within this share of it. */
export function steady(earlier: number | undefined, now: number, share: number): number {
  return earlier !== undefined && Math.abs(now - earlier) <= earlier * share ? earlier : now;
}

export async function bytesIn(folder: string): Promise<number> {
  let bytes = 0;
  // The server deletes files all the time, and lost+found is not ours to read.
  for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
    const path = join(folder, entry.name);
    bytes += entry.isDirectory()
      ? await bytesIn(path)
      : await stat(path).then(
          ({ blocks }) => blocks * 512,
          () => 0,
        );
  }
  return bytes;
}

/** The numbers of series in memory over the last window. */
export class SeriesHistory {
  #since: number | undefined;
  #samples: { readonly at: number; readonly series: number }[] = [];

  /** Gives the lowest count in the window, if this one is a sudden growth from it. */
  add(at: number, series: number, { window, percent, minimum }: GrowthLimits): number | undefined {
    this.#since ??= at;
    // A new server starts from nothing, which is no growth to warn of.
    if (at - this.#since < window) return undefined;
    const first = this.#samples.findLastIndex((sample) => sample.at <= at - window);
    this.#samples = [...this.#samples.slice(Math.max(first, 0)), { at, series }];
    const lowest = this.#samples.reduce((least, sample) => Math.min(least, sample.series), series);
    return series - lowest >= Math.max(minimum, (lowest * percent) / 100) ? lowest : undefined;
  }
}

interface Target {
  readonly scrapePool: string;
  readonly health: string;
  readonly lastError: string;
  readonly labels: { readonly instance?: string };
}

export async function healthOf(
  server: LocalServer,
  history: SeriesHistory,
  limits: GrowthLimits,
  earlier: Health | undefined,
): Promise<Health | undefined> {
  const reply = await server.get("/api/v1/targets?state=active");
  const [series = NaN] = await server.gauges("tsdb_head_series");
  if (!reply || Number.isNaN(series)) return undefined;
  const targets: Target[] = JSON.parse(reply).data.activeTargets;
  const down = targets.filter(({ health }) => health === "down");
  const keyOf = ({ pool, instance }: Health["examples"][number]): string => `${pool} ${instance}`;
  const examples = down
    .map(({ scrapePool: pool, labels: { instance = "" }, lastError }) => ({
      pool,
      instance: instance.slice(0, 100),
      error: lastError.slice(0, 200),
    }))
    .sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
    .slice(0, EXAMPLES)
    // An error can name a port that differs each time.
    .map(
      (now) =>
        earlier?.examples.find((old) => keyOf(old) === keyOf(now) && isAlike(old.error, now.error)) ?? now,
    );

  const from = history.add(performance.now(), series, limits);
  const to = steady(earlier?.growth?.to, series, 0.1);
  const growth =
    from === undefined
      ? undefined
      : to === earlier?.growth?.to
        ? earlier.growth
        : { from, to, jobs: await busiestJobs(server, limits.window) };
  return {
    targets: targets.length,
    down: down.length,
    examples,
    series: steady(earlier?.series, series, 0.1),
    growth,
  };
}

function isAlike(a: string, b: string): boolean {
  return a.replace(/:\d+->/, "") === b.replace(/:\d+->/, "");
}

async function busiestJobs(server: LocalServer, window: number): Promise<string[]> {
  const added = `sum_over_time(scrape_series_added[${Math.ceil(window / 1000) + 10}s])`;
  const query = `sort_desc(topk(3, sum by (namespace, job) (${added}) > 0))`;
  const reply = await server.get(`/api/v1/query?query=${encodeURIComponent(query)}`);
  const result: { metric: { namespace?: string; job?: string } }[] = reply
    ? JSON.parse(reply).data.result
    : [];
  return result.map(({ metric: { namespace, job } }) =>
    `${job}${namespace ? ` in ${namespace}` : ""}`.slice(0, 200),
  );
}
