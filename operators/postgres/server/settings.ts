// The server's settings are kept outside its data, so that no clone, rewind or restore brings another's.
import { existsSync, renameSync, writeFileSync } from "node:fs";
import type { Parameters } from "../ledger.ts";
import { PATHS, PORTS } from "../names.ts";
import { permitted, settingsFile } from "../parameters.ts";
import { LOG_PREFIX } from "./postmaster.ts";

/** The socket is in the Pod alone. From outside, the superuser needs the cluster's own certificate. */
const ACCESS = `local all all trust
local replication all trust
hostssl all postgres all cert
hostssl replication postgres all cert
`;
const FOR_CLIENTS = "hostssl all all all scram-sha-256\n";

/** For a server that only this Pod can reach, under the user's parameters and then ours. */
export function privateSettings(parameters: Parameters, more: Parameters = {}): Parameters {
  return {
    ...permitted(parameters),
    hba_file: `${PATHS.run}/pg_hba.conf`,
    ident_file: `${PATHS.run}/pg_ident.conf`,
    listen_addresses: "",
    port: String(PORTS.postgres),
    unix_socket_directories: PATHS.run,
    lc_messages: "C",
    log_line_prefix: LOG_PREFIX,
    wal_log_hints: "on",
    ...more,
  };
}

/** Gives the file's path. */
export function writeSettings(name: string, settings: Parameters): string {
  if (!existsSync(`${PATHS.run}/pg_hba.conf`)) writeAccess(false);
  return writeWhole(`${PATHS.run}/${name}.conf`, settingsFile(settings));
}

export function writeAccess(admitsClients: boolean): void {
  writeWhole(`${PATHS.run}/pg_ident.conf`, "");
  writeWhole(`${PATHS.run}/pg_hba.conf`, ACCESS + (admitsClients ? FOR_CLIENTS : ""));
}

export function writeWhole(path: string, content: string): string {
  writeFileSync(`${path}.next`, content, { mode: 0o600 });
  renameSync(`${path}.next`, path);
  return path;
}
