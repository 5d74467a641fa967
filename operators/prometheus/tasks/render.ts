// From a bundle to the files that one server reads. Pure.
import { serialise } from "../config/serialise.ts";
import { type Bundle, digest, type Piece } from "../exchange/bundle.ts";
import { type App, REPLICA_LABEL } from "../names.ts";

export interface Identity {
  readonly app: App;
  readonly pod: string;
  readonly shard: number;
}

interface Job {
  readonly relabel_configs?: readonly object[];
}

interface Config {
  readonly global?: { readonly external_labels?: object };
  readonly scrape_configs?: readonly Job[];
}

/** By their paths in a generation's folder. */
export type Files = ReadonlyMap<string, string>;

export function render(bundle: Bundle, pieces: readonly Piece[], { app, pod, shard }: Identity): Files {
  if (app === "alertmanager") return new Map([["alertmanager.yaml", serialise(bundle.config)]]);
  const base: Config = bundle.config;
  const jobs: Job[] = [...(base.scrape_configs ?? []), ...pieces.flatMap((each) => each.scrapeConfigs ?? [])];
  const config = {
    ...base,
    global: { ...base.global, external_labels: { ...base.global?.external_labels, [REPLICA_LABEL]: pod } },
    rule_files: ["rules/*.yaml"],
    scrape_configs: jobs.map((job) => sharded(job, shard, bundle.shards ?? 1)),
    remote_write: pieces.flatMap((each) => each.remoteWrites ?? []),
  };
  const rules = pieces.flatMap(({ id, ruleGroups: groups }) =>
    groups?.length ? [[ruleFile(id), serialise({ groups })] as const] : [],
  );
  return new Map([["prometheus.yaml", serialise(config)], ...rules]);
}

/** A group is known by its file, so one that moved would forget which alerts are pending. */
function ruleFile(id: string): string {
  return `rules/${id.replace(/[^-.\w]/g, "_").slice(0, 200)}-${digest(id).slice(0, 8)}.yaml`;
}

/** It comes last, so that a monitor's own relabelling cannot undo it. */
function sharded(job: Job, shard: number, shards: number): Job {
  if (shards === 1 && shard === 0) return job;
  const steps = [
    { action: "hashmod", source_labels: ["__address__"], modulus: shards, target_label: "__tmp_shard" },
    { action: "keep", source_labels: ["__tmp_shard"], regex: String(shard) },
  ];
  return { ...job, relabel_configs: [...(job.relabel_configs ?? []), ...steps] };
}
