// Slots are not replicated, so every instance keeps one for each of the others, ready for its own promotion.
import { slotName } from "../names.ts";
import { sql } from "../server/sql.ts";
import type { Instance } from "./instance.ts";

const SCRIPT = `select pg_drop_replication_slot(slot_name) from pg_replication_slots
  where slot_name ~ '^setpoint_' and not active and (wal_status = 'lost' or not (:'wanted')::jsonb ? slot_name);
select pg_create_physical_replication_slot(name, true) from jsonb_object_keys(:'wanted') name
  where name not in (select slot_name from pg_replication_slots);
select pg_replication_slot_advance(slot_name, place) from pg_replication_slots,
  lateral (select ((:'wanted')::jsonb ->> slot_name)::pg_lsn as place) primary_slot
  where not active and restart_lsn < least(place, pg_last_wal_replay_lsn()) and place is not null`;

/** On a standby, `places` says how far the primary's slots have come, by their names. */
export async function tendSlots(
  { ledger, identity }: Instance,
  signal: AbortSignal,
  places: Readonly<Record<string, string | null>> = {},
): Promise<void> {
  const others = ledger.instances.filter(({ name, phase }) => name !== identity.name && phase !== "setAside");
  const wanted = Object.fromEntries(
    others.map(({ name }) => [slotName(name), places[slotName(name)] ?? null]),
  );
  await sql(SCRIPT, { values: { wanted: JSON.stringify(wanted) }, signal });
}
