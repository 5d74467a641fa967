// Figures for the report. They are rounded, so that an idle instance writes nothing.
import { statfsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { PATHS } from "../names.ts";
import { AGENT, row } from "../server/sql.ts";
import type { Instance } from "./instance.ts";

interface Sessions {
  readonly connections: number;
  readonly active: number;
  readonly most: number;
}

const SESSIONS = `select count(*) as connections, count(*) filter (where state = 'active') as active,
  current_setting('max_connections')::int as most
from pg_stat_activity where backend_type = 'client backend' and application_name <> '${AGENT}'`;
const BYTES =
  "select sum(pg_database_size(oid)) + (select sum(size) from pg_ls_waldir()) as bytes from pg_database";
const [SAMPLE, SAMPLES] = [3000, 4];

/** To two figures. */
export function roughly(value: number): number {
  return Number(Math.max(value, 0).toPrecision(2));
}

export async function measure(instance: Instance, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const samples: Sessions[] = [];
    for (let taken = 0; taken < SAMPLES; taken++) {
      await sleep(SAMPLE, undefined, { signal }).catch(() => {});
      const sample =
        instance.server?.isAccepting && (await row<Sessions>(SESSIONS, { signal }).catch(() => undefined));
      if (sample) samples.push(sample);
    }
    const last = samples.at(-1);
    const size =
      last && (await row<{ bytes: number }>(BYTES, { timeout: 60_000, signal }).catch(() => undefined));
    const load = samples.reduce((sum, { active }) => sum + active, 0) / samples.length;
    const { blocks, bavail, bsize } = statfsSync(PATHS.volume);
    instance.note({
      usage: size && {
        connections: last.connections,
        most: last.most,
        load: roughly(load),
        bytes: roughly(size.bytes),
      },
      disk: { used: roughly((blocks - bavail) * bsize), size: blocks * bsize },
    });
  }
}
