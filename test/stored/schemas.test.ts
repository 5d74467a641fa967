// What earlier releases stored must still fit: see docs/stored-formats.md before changing these files.
import { expect, test } from "vitest";
import * as z from "zod";
import { ledgerSchema as etcdLedger } from "../../operators/etcd/ledger.ts";
import { MIGRATIONS } from "../../operators/metering/store/migrations.ts";
import { manifestSchema } from "../../operators/postgres/archive/store.ts";
import { passwordsSchema } from "../../operators/postgres/databases/passwords.ts";
import { ledgerSchema as postgresLedger } from "../../operators/postgres/ledger.ts";
import { reportSchema } from "../../operators/prometheus/exchange/report.ts";
import { trustSchema } from "../../src/stateful/trust.ts";

/** A line for each field: its path, whether it may be absent, and its type. */
function fieldsOf({ properties = {}, required = [], items, ...rest }, path = "") {
  return [
    `${path || "."} ${JSON.stringify({ ...rest, description: undefined })}`,
    ...(items ? fieldsOf(items, `${path}[]`) : []),
    ...Object.entries(properties).flatMap(([name, field]) =>
      fieldsOf(field, `${path}.${name}${required.includes(name) ? "" : "?"}`),
    ),
  ];
}

test.each([
  ["authority", trustSchema],
  ["etcd-ledger", etcdLedger],
  ["postgres-ledger", postgresLedger],
  ["postgres-passwords", passwordsSchema],
  ["postgres-backup-manifest", manifestSchema],
  ["prometheus-report", reportSchema],
])("the %s has the recorded fields", async (name, schema) => {
  const { $schema: _, ...root } = z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  await expect(`${fieldsOf(root).join("\n")}\n`).toMatchFileSnapshot(`recorded/${name}.txt`);
});

test.each(["duckdb", "postgres"])("the meter's migrations for %s are as recorded", async (engine) => {
  const statements = MIGRATIONS.flatMap((migration, at) => [`-- ${at + 1}`, ...migration(engine)]);
  await expect(`${statements.join("\n")}\n`).toMatchFileSnapshot(`recorded/meter-${engine}.txt`);
});
