// SQL through psql, which has the server's own idea of TLS and of quoting, and needs no driver.
import { PATHS, PORTS } from "../names.ts";
import { run } from "./programs.ts";

export interface SqlOptions {
  /** By default the server in this Pod. */
  readonly remote?: Remote;
  readonly database?: string;
  /** For :'name', a value, and :"name", an identifier. */
  readonly values?: Readonly<Record<string, string | number>>;
  /** In milliseconds; 0 for none. */
  readonly timeout?: number;
  /** Allows the replication protocol's commands too. */
  readonly replication?: boolean;
  readonly signal?: AbortSignal;
}

/** libpq's connection options. No value holds a space or a quote. */
export type Remote = Readonly<Record<string, string | number>>;

/** Whatever a database or a role has set, our statements run plainly, wait for no standby, and keep verifiers out of the log. */
const OPTIONS = Object.entries({
  search_path: "pg_catalog",
  synchronous_commit: "local",
  default_transaction_read_only: "off",
  statement_timeout: 0,
  log_statement: "none",
  log_min_duration_statement: -1,
  log_min_error_statement: "panic",
  client_min_messages: "error",
})
  .map(([name, value]) => `-c ${name}=${value}`)
  .join(" ");
export const AGENT = "setpoint-agent";

export function remoteAt(host: string, tls: string): Remote {
  return {
    host,
    port: PORTS.postgres,
    user: "postgres",
    sslmode: "verify-full",
    sslrootcert: `${tls}/ca.crt`,
    sslcert: `${tls}/tls.crt`,
    sslkey: `${tls}/tls.key`,
    gssencmode: "disable",
    connect_timeout: 3,
    keepalives_idle: 10,
    keepalives_interval: 3,
    keepalives_count: 3,
  };
}

export function conninfo(remote: Remote): string {
  return Object.entries(remote)
    .map((pair) => pair.join("="))
    .join(" ");
}

/** Runs a script, and gives what it printed. */
export async function sql(script: string, options: SqlOptions = {}): Promise<string> {
  const { remote, database = "postgres", values = {}, timeout = 10_000, replication, signal } = options;
  const target = {
    host: PATHS.run,
    user: "postgres",
    ...remote,
    ...(replication && { replication: "database" }),
  };
  const variables = Object.entries(values).map(([name, value]) => `--set=${name}=${value}`);
  const limit = new AbortController();
  const timer =
    timeout > 0 ? setTimeout(() => limit.abort(new Error("The server timed out.")), timeout) : undefined;
  const abort = (): void => limit.abort(signal?.reason);
  signal?.throwIfAborted();
  signal?.addEventListener("abort", abort);
  try {
    const output = await run("psql", ["-XqAtw", "--set=ON_ERROR_STOP=1", ...variables, conninfo(target)], {
      // As an argument, a name with "=" in it would be read as options.
      env: { PGDATABASE: database, PGOPTIONS: OPTIONS, PGAPPNAME: AGENT },
      stdin: script,
      signal: limit.signal,
    });
    return output.trim();
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", abort);
  }
}

/** The one row of a query. */
export async function row<T>(query: string, options?: SqlOptions): Promise<T> {
  return JSON.parse(await sql(`select row_to_json(found) from (${query}) found`, options)) as T;
}
