// Brings the ledger's parameters, the certificates and the instance's role into the server's settings.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { archiveCommand } from "../archive/wal-command.ts";
import type { Parameters, Quorum } from "../ledger.ts";
import { digestOf } from "../messages.ts";
import { instanceHost, PATHS, slotName } from "../names.ts";
import { controlOf, save } from "../server/data.ts";
import { messageOf, run } from "../server/programs.ts";
import { privateSettings, writeAccess, writeSettings, writeWhole } from "../server/settings.ts";
import { conninfo, remoteAt, row } from "../server/sql.ts";
import type { Instance } from "./instance.ts";

export interface Role {
  readonly standby: boolean;
  /** The instance that a standby streams from. With none, it is detached. */
  readonly upstream?: string;
  readonly listed: Quorum;
}

interface Loaded {
  readonly revision: string | null;
  readonly pending: string[] | null;
  readonly errors: string[] | null;
}

const LAST_GOOD = join(PATHS.volume, "parameters.json");
const LOADED = `select current_setting('setpoint.revision', true) as revision,
  (select array_agg(name order by name) from pg_settings where pending_restart) as pending,
  (select array_agg(coalesce(name || ': ', '') || error) from pg_file_settings
   where error is not null and lower(name) not in (select lower(name) from pg_settings where pending_restart)) as errors`;
/** A standby's limits follow the primary's, which it learns of by replay. */
const CONTROL_AGE = 10_000;

export class Configuration {
  readonly #instance: Instance;
  /** The ledger's parameters as they were last judged, and those that are used. */
  #judged: { digest: string; problem?: string } | undefined;
  #inUse: Parameters | undefined;
  #limits: { values: Readonly<Record<string, number>>; at: number } | undefined;
  #written = "";
  #loaded = "";

  constructor(instance: Instance) {
    this.#instance = instance;
  }

  /** For a start. Gives the file's path. */
  write(role: Role): Promise<string> {
    [this.#limits, this.#loaded, this.#written] = [undefined, "", ""];
    return this.#write(role);
  }

  /** Resolves once the running server has these settings. With nothing new, it asks the server nothing. */
  async apply(role: Role, signal: AbortSignal): Promise<void> {
    const { epoch } = this.#instance.brief.tls;
    await this.#write(role);
    if (this.#loaded === this.#written && this.#instance.lasting.parameters?.digest === this.#judged?.digest)
      return;
    this.#instance.server?.reload();
    let loaded = await row<Loaded>(LOADED, { signal });
    for (let tries = 0; loaded.revision !== this.#written; tries++) {
      if (tries === 50)
        throw new Error(`The server did not load its settings: ${loaded.errors?.[0] ?? "see its log"}`);
      await sleep(20 * tries, undefined, { signal });
      loaded = await row<Loaded>(LOADED, { signal });
    }
    this.#loaded = this.#written;
    const pending = loaded.pending ?? [];
    const { digest = "", problem = loaded.errors?.[0] } = this.#judged ?? {};
    const lowers = Object.entries(this.#limits?.values ?? {}).some(
      ([name, value]) => pending.includes(name) && Number(this.#inUse?.[name]) < value,
    );
    const isNew = digestOf(lastGood() ?? null) !== digestOf(this.#inUse);
    if (isNew && pending.length === 0 && !problem) save(LAST_GOOD, JSON.stringify(this.#inUse));
    this.#instance.note({ tls: epoch, parameters: { digest, pending, lowers, problem } });
  }

  /** Turns to the last parameters that worked. False if there are no others. */
  fallBack(problem: string): boolean {
    const good = lastGood();
    if (!good || !this.#judged || digestOf(good) === digestOf(this.#inUse ?? {})) return false;
    [this.#inUse, this.#judged] = [good, { ...this.#judged, problem }];
    return true;
  }

  /** The parameters were not to blame after all. */
  forgive(): void {
    this.#judged = undefined;
  }

  /** The paths are fixed, so each connection finds the present ones. */
  writeKeys(): void {
    const { ca, cert, key } = this.#instance.brief.tls;
    mkdirSync(PATHS.tls, { recursive: true, mode: 0o700 });
    for (const [name, content] of Object.entries({ "ca.crt": ca, "tls.crt": cert, "tls.key": key }))
      writeWhole(join(PATHS.tls, name), content);
  }

  async #write(role: Role): Promise<string> {
    const { data, brief } = this.#instance;
    const parameters = await this.#parameters();
    if (!this.#limits || (role.standby && performance.now() - this.#limits.at > CONTROL_AGE))
      this.#limits = { values: (await controlOf(data.path)).limits, at: performance.now() };
    const raised = Object.entries(this.#limits.values)
      .filter(([name, least]) => role.standby && Number(parameters[name]) < least)
      .map(([name, least]) => [name, String(least)]);
    const settings = privateSettings({ ...parameters, ...Object.fromEntries(raised) }, this.#managed(role));
    // ALTER SYSTEM would outrank the operator.
    const overrides = join(data.path, "postgresql.auto.conf");
    if (existsSync(overrides) && /^\s*[^#\s]/m.test(readFileSync(overrides, "utf8"))) {
      writeFileSync(overrides, "");
      this.#loaded = "";
    }
    const admitsClients = !role.standby || !this.#instance.isJustDeposed;
    const revision = digestOf([settings, brief.tls, admitsClients]);
    if (revision !== this.#written) {
      this.writeKeys();
      writeAccess(admitsClients);
      writeSettings("postgresql", { ...settings, "setpoint.revision": revision });
      this.#written = revision;
    }
    return `${PATHS.run}/postgresql.conf`;
  }

  /** The server's own parser judges new parameters before any server is given them. */
  async #parameters(): Promise<Parameters> {
    const { entry, data } = this.#instance;
    const digest = digestOf(entry.parameters);
    if (this.#judged?.digest !== digest) {
      const trial = writeSettings("trial", privateSettings(entry.parameters));
      const args = ["-C", "max_connections", "-D", data.path, "-c", `config_file=${trial}`];
      const problem = await run("postgres", args).then(
        () => undefined,
        (error) =>
          messageOf(error)
            .replace(/(postmaster: )?(LOG|FATAL): +| in file "\S+" line \d+|configuration file .*/g, "")
            .trim(),
      );
      this.#judged = { digest, problem };
      this.#inUse = problem === undefined ? entry.parameters : (this.#inUse ?? lastGood());
    }
    if (!this.#inUse) throw new Error(`Its parameters are refused: ${this.#judged.problem}`);
    return this.#inUse;
  }

  #managed({ standby, upstream, listed }: Role): Parameters {
    const { identity, ledger } = this.#instance;
    const { name, place, major } = identity;
    const source = upstream && {
      ...remoteAt(instanceHost(place, upstream), PATHS.tls),
      application_name: name,
      // The receiver ignores connect_timeout, and would dial a Pod that is gone for two minutes.
      tcp_user_timeout: 5000,
    };
    return {
      listen_addresses: "*",
      cluster_name: name,
      ssl: "on",
      ssl_ca_file: `${PATHS.tls}/ca.crt`,
      ssl_cert_file: `${PATHS.tls}/tls.crt`,
      ssl_key_file: `${PATHS.tls}/tls.key`,
      ...(major >= 17 && { allow_alter_system: "off" }),
      // A standby has it too, so that it is in force from the instant of a promotion.
      synchronous_standby_names: listed.acks > 0 ? `ANY ${listed.acks} ("${listed.names.join('", "')}")` : "",
      primary_conninfo: standby && source ? conninfo(source) : "",
      primary_slot_name: slotName(name),
      wal_receiver_status_interval: "1s",
      wal_receiver_timeout: "5s",
      wal_retrieve_retry_interval: "500ms",
      // A standby keeps each segment until the archive has it, so a failover leaves no gap there.
      archive_mode: "always",
      archive_command: ledger.archive ? archiveCommand() : "exit 0",
    };
  }
}

function lastGood(): Parameters | undefined {
  return existsSync(LAST_GOOD) ? (JSON.parse(readFileSync(LAST_GOOD, "utf8")) as Parameters) : undefined;
}
