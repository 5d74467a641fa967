// PostgreSQL's settings: which are ours, which follow the Pod, and how they are written.
import type { Parameters } from "./ledger.ts";

/** Safety, the agent or the Services depend on these. The API server and the agent both refuse them. */
export const MANAGED = [
  "include.*|data_directory|(config|hba|ident|external_pid)_file|listen_addresses|port|unix_socket_.*|cluster_name",
  "fsync|full_page_writes|wal_log_hints|synchronous_commit|synchronous_standby_names|hot_standby|restart_after_crash",
  "primary_.*|recovery_target.*|recovery_min_apply_delay|.*_command|archive_mode|archive_library|allow_alter_system",
  "wal_receiver_.*|wal_retrieve_retry_interval|ssl|ssl_(ca|cert|key)_file|setpoint[.].*",
  "logging_collector|log_destination|log_line_prefix|log_error_verbosity|lc_messages",
].join("|");
export const NAME = "[a-z_][a-z0-9_]{0,62}([.][a-z0-9_]{1,63}){0,2}";

/** A standby must have at least the primary's. With each, its default and its name in pg_controldata. */
export const LIMITS = {
  max_connections: [100, "max_connections"],
  max_worker_processes: [8, "max_worker_processes"],
  max_wal_senders: [32, "max_wal_senders"],
  max_prepared_transactions: [0, "max_prepared_xacts"],
  max_locks_per_transaction: [64, "max_locks_per_xact"],
} as const;

const MI = 1024 ** 2;

/** The usual shares of the Pod's memory and of its volume, under the user's own settings. */
export function tuned(memory: number, volume: number, own: Parameters): Parameters {
  const within = (bytes: number, least: number, most = Infinity): string =>
    `${Math.floor(Math.min(Math.max(bytes / MI, least), most))}MB`;
  const connections = Number(own.max_connections) || LIMITS.max_connections[0];
  return {
    ...Object.fromEntries(Object.entries(LIMITS).map(([name, [usual]]) => [name, String(usual)])),
    shared_buffers: within(memory / 4, 16),
    effective_cache_size: within(memory * 0.75, 48),
    maintenance_work_mem: within(memory / 16, 16, 2048),
    work_mem: within(memory / 4 / connections, 2),
    max_wal_size: within(volume / 8, 96, 16_384),
    wal_keep_size: within(volume / 16, 64, 1024),
    // Past this, a standby that is away is cloned again, rather than fill the primary's volume.
    max_slot_wal_keep_size: within(volume / 4, 128),
    wal_level: "replica",
    archive_timeout: "5min",
    hot_standby_feedback: "on",
    wal_sender_timeout: "20s",
    log_timezone: "UTC",
    timezone: "UTC",
    ...own,
  };
}

/** Those of them that may be written. The ledger is a ConfigMap, which the API server does not check. */
export function permitted(parameters: Parameters): Parameters {
  const [name, managed] = [new RegExp(`^${NAME}$`), new RegExp(`^(${MANAGED})$`)];
  return Object.fromEntries(
    Object.entries(parameters).filter(([key]) => name.test(key) && !managed.test(key)),
  );
}

const ESCAPES: Readonly<Record<string, string>> = {
  "'": "''",
  "\\": "\\\\",
  "\n": "\\n",
  "\r": "\\r",
  "\0": "",
};

/** As postgresql.conf. */
export function settingsFile(settings: Parameters): string {
  const quoted = (value: string): string =>
    value
      .split("")
      .map((each) => ESCAPES[each] ?? each)
      .join("");
  return Object.entries(settings)
    .map(([name, value]) => `${name} = '${quoted(value)}'\n`)
    .join("");
}
