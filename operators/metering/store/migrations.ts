import type { Database } from "./database.ts";

type Migration = (engine: Database["engine"]) => readonly string[];

/** Only ever added to. A database's version is how many of them it has had. */
export const MIGRATIONS: readonly Migration[] = [
  (engine) => [
    "create table meter_progress (version bigint not null, body text)",
    "insert into meter_progress values (0, null)",
    "create table meter_subjects (id bigint primary key, body text not null)",
    "create table meter_gaps (start bigint not null, finish bigint not null)",
    "create table meter_closed (report text not null, start bigint not null, finish bigint not null, body text not null, primary key (report, start))",
    ...["minute", "hour", "day"].flatMap((grain) => [
      `create table meter_${grain} (start bigint not null, subject bigint not null, pod_seconds bigint not null, sampled_seconds bigint not null,
        cpu_requested bigint not null, cpu_used bigint not null, cpu_billed bigint not null,
        memory_requested bigint not null, memory_used bigint not null, memory_billed bigint not null,
        storage bigint not null, amount decimal(38, 0) not null)`,
      // The embedded one skips blocks by their least and greatest values.
      ...(engine === "postgres" ? [`create index on meter_${grain} (start)`] : []),
    ]),
  ],
];

/** Each step is one transaction, so a crash leaves a version that is whole. */
export async function migrate(
  database: Database,
  migrations: readonly Migration[] = MIGRATIONS,
): Promise<void> {
  const step = (): Promise<boolean> =>
    database.transaction(async (query) => {
      await query("create table if not exists meter_migrations (version integer primary key)");
      const version = Number((await query("select count(*) from meter_migrations"))[0]?.[0]);
      if (version > migrations.length)
        throw new Error(
          `The database is of version ${version}, and this meter knows ${migrations.length}: run the newer one again.`,
        );
      const migration = migrations[version];
      if (!migration) return false;
      await query(`insert into meter_migrations values (${version + 1})`);
      for (const statement of migration(database.engine)) await query(statement);
      return true;
    });
  while (await step());
}
