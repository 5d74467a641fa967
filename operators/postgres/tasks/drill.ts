// Runs in a drill's Pod: restores the newest backup and all WAL after it to a scratch volume, and checks the result.
import { openBucket, performTask } from "setpoint/stateful";
import { restore } from "../archive/restore.ts";
import { Store } from "../archive/store.ts";
import { DataFolder } from "../server/data.ts";
import { messageOf, run } from "../server/programs.ts";
import { row, sql } from "../server/sql.ts";
import type { DrillInput, Verdict } from "./messages.ts";

export function drill(): Promise<never> {
  return performTask((input) =>
    rehearse(input as DrillInput).catch((error): Verdict => ({ passed: false, message: messageOf(error) })),
  );
}

async function rehearse({ archive, major, parameters }: DrillInput): Promise<Verdict> {
  const began = performance.now();
  const data = new DataFolder(major);
  await data.clearDraft();
  let tables = 0;
  const inspect = async (): Promise<void> => {
    const { names } = await row<{ names: string[] }>(
      "select array_agg(datname) as names from pg_database where datallowconn",
    );
    for (const database of names)
      tables += Number(await sql("select count(*) from pg_stat_user_tables", { database }));
  };
  const store = new Store(openBucket(archive.s3), archive.folder);
  const { name } = await restore({ store, target: {}, major, parameters, path: data.draft, inspect });
  await run("pg_checksums", ["--check", data.draft]);
  const seconds = Math.ceil((performance.now() - began) / 1000);
  return {
    passed: true,
    message: `Restored ${name} and the WAL after it in ${seconds} s. Tables: ${tables}. Every page's checksum holds.`,
  };
}
