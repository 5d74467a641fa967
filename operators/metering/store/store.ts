// Every write to the database. Only numbers are written into SQL; text goes as parameters.
import { createHash } from "node:crypto";
import type { Database, Query } from "./database.ts";
import { entriesOf, pinned } from "./grains.ts";
import { type Accrual, floorTo, GRAINS, type Grain, MEASURES, type Progress, type Subject } from "./model.ts";

export interface Batch {
  readonly until: number;
  readonly accruals: readonly Accrual[];
  /** By their ids. */
  readonly subjects: ReadonlyMap<string, Subject>;
  readonly cursors: Progress["cursors"];
  readonly operators: Progress["operators"];
  readonly gap?: readonly [number, number];
}

/** Someone else has written since, or a write whose reply was lost did land. What is in memory is then of no use. */
export class Overtaken extends Error {}

const AT_ONCE = 1000;
/** So that a roll-up after a long outage holds nothing up for long. */
const MOST_TO_ROLL = { hour: 24, day: 7 };
const SUMS = MEASURES.map((name) => `sum(${name})`).join(", ");

export function idOf(subject: Subject): string {
  return (createHash("sha256").update(JSON.stringify(subject)).digest().readBigUInt64BE() >> 1n).toString();
}

export async function readProgress(
  query: Query,
): Promise<{ version: number; progress: Progress | undefined }> {
  const [[version, body] = []] = await query("select version, body from meter_progress");
  return { version: Number(version), progress: body ? (JSON.parse(body) as Progress) : undefined };
}

export class Store {
  readonly database: Database;
  progress: Progress;
  #version: number;
  readonly #stored = new Set<string>();
  #last: Promise<unknown> = Promise.resolve();

  private constructor(database: Database, version: number, progress: Progress) {
    this.database = database;
    this.#version = version;
    this.progress = progress;
  }

  static async open(database: Database, now: number): Promise<Store> {
    const { version, progress } = await database.transaction(readProgress);
    const day = floorTo("day", now);
    const blank = {
      since: now,
      until: now,
      cursors: {},
      operators: {},
      pins: {},
      rolled: { hour: floorTo("hour", now), day },
      horizon: { minute: day, hour: day, day },
    };
    return new Store(database, version, progress ?? blank);
  }

  async record({ until, accruals, subjects, cursors, operators, gap }: Batch): Promise<void> {
    const fresh = [...subjects].filter(([id]) => !this.#stored.has(id));
    await this.change(async (query, progress) => {
      for (const some of chunks(fresh)) {
        const rows = some.map(([id], at) => `(${BigInt(id)}, $${at + 1})`).join();
        await query(
          `insert into meter_subjects values ${rows} on conflict do nothing`,
          some.map(([, subject]) => JSON.stringify(subject)),
        );
      }
      const entries = entriesOf(progress, accruals);
      for (const grain of Object.keys(GRAINS)) {
        for (const some of chunks(entries.filter((each) => each.grain === grain))) {
          const rows = some.map(
            ({ start, subject, amounts }) =>
              `(${start},${BigInt(subject)},${MEASURES.map((name) => amounts[name]).join()})`,
          );
          await query(`insert into meter_${grain} values ${rows.join()}`);
        }
      }
      if (gap) await query(`insert into meter_gaps values (${gap[0]}, ${gap[1]})`);
      return { until, cursors, operators };
    });
    for (const [id] of fresh) this.#stored.add(id);
  }

  /** Rolls whole hours and days up, and deletes what is older than it is kept. With nothing due, it writes nothing. */
  async tidy(keep: Readonly<Record<Grain, number>>): Promise<void> {
    const dueIn = ({
      until,
      rolled: done,
      horizon: gone,
    }: Progress): Pick<Progress, "rolled" | "horizon"> => {
      const hour = Math.min(floorTo("hour", until), done.hour + MOST_TO_ROLL.hour * GRAINS.hour);
      const day = Math.min(floorTo("day", hour), done.day + MOST_TO_ROLL.day * GRAINS.day);
      const limit = (grain: Grain, by: Grain, most: number): number =>
        Math.max(gone[grain], Math.min(floorTo(by, until - keep[grain]), most));
      return {
        rolled: { hour, day },
        horizon: {
          minute: limit("minute", "hour", hour),
          hour: limit("hour", "day", day),
          day: limit("day", "day", day),
        },
      };
    };
    const { rolled, horizon } = this.progress;
    if (JSON.stringify(dueIn(this.progress)) === JSON.stringify({ rolled, horizon })) return;
    await this.change(async (query, progress) => {
      const due = dueIn(progress);
      for (const [grain, finer] of [
        ["hour", "minute"],
        ["day", "hour"],
      ] as const) {
        const size = GRAINS[grain];
        await query(`insert into meter_${grain} select start - start % ${size}, subject, ${SUMS} from meter_${finer}
          where start >= ${progress.rolled[grain]} and start < ${due.rolled[grain]} group by 1, 2 order by 1`);
        await query(
          `delete from meter_${finer} where start < ${due.horizon[finer]} and start - start % ${size} not in (${[-1, ...pinned(progress, grain)].join()})`,
        );
      }
      if (due.horizon.day > progress.horizon.day) {
        await query(`delete from meter_day where start < ${due.horizon.day}`);
        await query(`delete from meter_gaps where finish < ${due.horizon.day}`);
      }
      const pins = Object.entries(progress.pins).filter(([, times]) =>
        times.some((time) => time >= due.horizon.day),
      );
      return { ...due, pins: Object.fromEntries(pins) };
    });
  }

  /** One transaction, after those before it, which lands only if nobody else has written since the last. */
  change(work: (query: Query, progress: Progress) => Promise<Partial<Progress>>): Promise<void> {
    const next = this.#last.then(async () => {
      const version = this.#version + 1;
      this.progress = await this.database.transaction(async (query) => {
        const won = await query(
          `update meter_progress set version = ${version} where version = ${this.#version} returning version`,
        );
        if (won.length === 0) throw new Overtaken("The database has moved on without this meter.");
        const progress = { ...this.progress, ...(await work(query, this.progress)) };
        await query("update meter_progress set body = $1", [JSON.stringify(progress)]);
        return progress;
      });
      this.#version = version;
    });
    this.#last = next.catch(() => {});
    return next;
  }
}

function chunks<T>(all: readonly T[]): T[][] {
  return Array.from({ length: Math.ceil(all.length / AT_ONCE) }, (_, at) =>
    all.slice(at * AT_ONCE, (at + 1) * AT_ONCE),
  );
}
