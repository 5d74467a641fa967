// What all of an agent's duties share: the orders, the data, the server and the report.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Entry, Ledger } from "../ledger.ts";
import type { Brief, Lasting, Standing } from "../messages.ts";
import type { Place } from "../names.ts";
import type { Position } from "../positions.ts";
import { controlOf, DataFolder } from "../server/data.ts";
import { Postmaster } from "../server/postmaster.ts";
import { messageOf } from "../server/programs.ts";
import { Bell } from "./bell.ts";
import { Configuration, type Role } from "./configuration.ts";
import type { Link } from "./link.ts";

export interface Identity {
  readonly place: Place;
  readonly name: string;
  readonly uid: string;
  /** Of the image's PostgreSQL. */
  readonly version: string;
  readonly major: number;
}

/** What the server's log has shown about its copy of the data. */
export type Sign = "walGone" | "forked" | "wrongBranch" | "starved";

const SIGNS: Record<Sign, RegExp> = {
  walGone: /^FATAL: .*(has already been removed|can no longer (get changes from|access) replication slot)/,
  forked: /forked off current database system timeline|is not in this server's history/,
  wrongBranch: /is not a child of/,
  starved: /waiting for WAL to become available/,
};
/** For the nodes to hear that the Service has another Pod. */
const TO_REROUTE = 3000;
const LINK_NEWS = /replication terminated|could not receive data|terminating walreceiver|started streaming/;

export class Instance {
  readonly identity: Identity;
  readonly link: Link;
  readonly data: DataFolder;
  readonly configuration: Configuration;
  /** Wakes the duty's loop. */
  readonly bell = new Bell();
  /** Since the server last started, with when each was first seen. */
  readonly signs = new Map<Sign, number>();
  /** The server takes writes, or is about to. */
  isPrimary = false;
  /** The end of its log, for as long as it stays detached. */
  stillAt: Position | undefined;
  standing: Standing = { state: "starting" };
  lasting: Lasting;
  #server: Postmaster | undefined;
  #deposedAt = -Infinity;

  constructor(identity: Identity, link: Link) {
    this.identity = identity;
    this.link = link;
    this.data = new DataFolder(identity.major);
    this.configuration = new Configuration(this);
    this.lasting = { pod: identity.uid, epoch: -1, version: identity.version };
  }

  /** Duties begin only once these have been heard of. */
  get ledger(): Ledger {
    return this.link.ledger as Ledger;
  }

  get brief(): Brief {
    return this.link.brief as Brief;
  }

  get entry(): Entry {
    const entry = this.ledger.instances.find(({ name }) => name === this.identity.name);
    if (!entry) throw new Error("It is no longer in the ledger.");
    return entry;
  }

  get server(): Postmaster | undefined {
    return this.#server?.isRunning ? this.#server : undefined;
  }

  /** Forgets what was said of the last duty. */
  begin(epoch: number): void {
    this.standing = { state: "starting" };
    this.note({ epoch });
  }

  say(facts: Partial<Standing>): void {
    this.standing = { ...this.standing, ...facts };
    this.note({});
  }

  note(facts: Partial<Lasting>): void {
    this.lasting = { ...this.lasting, ...facts };
    this.link.tell({ ...this.lasting, ...this.standing });
  }

  /** Whether it has this cluster's data. A server whose volume was emptied under it is stopped. */
  async hasData(): Promise<boolean> {
    if (this.data.exists) return true;
    await this.stop("immediate");
    return false;
  }

  /** Call it at each change of the ledger. */
  noteHandover(): void {
    const { primary, handover, promotion, lastHandover } = this.ledger;
    const { name } = this.identity;
    const isLeaving = handover ? primary === name : promotion && lastHandover?.from === name;
    // One that wakes only after the handover has not seen it begin.
    const wasLeaving = this.#deposedAt === Infinity || (this.isPrimary && primary !== name);
    if (isLeaving || wasLeaving) this.#deposedAt = isLeaving ? Infinity : performance.now();
  }

  /** The -rw Service may still lead here, and a pool would keep the read-only connection that it got. */
  get isJustDeposed(): boolean {
    return performance.now() - this.#deposedAt < TO_REROUTE;
  }

  get isRestartDue(): boolean {
    return this.server !== undefined && this.lasting.restartedAt !== this.entry.restartedAt;
  }

  /** If new parameters keep the server from starting, it starts with the last that worked. */
  async start(role: Role, signal: AbortSignal, check: () => void = () => {}): Promise<void> {
    const { systemID } = await controlOf(this.data.path);
    if (systemID !== (this.ledger.systemID ?? systemID))
      throw new Error(`Its volume holds another cluster's data, with the system identifier ${systemID}.`);
    if (role.standby) writeFileSync(join(this.data.path, "standby.signal"), "", { flush: true });
    const { restartedAt } = this.entry;
    const attempt = async (): Promise<void> => {
      const settings = await this.configuration.write(role);
      signal.throwIfAborted();
      this.signs.clear();
      this.stillAt = undefined;
      this.isPrimary = !role.standby;
      const server = new Postmaster(this.data.path, settings, (line) => this.#hear(line));
      this.#server = server;
      void server.ended.then(() => this.bell.ring());
      await server.untilAccepting(() => {
        signal.throwIfAborted();
        check();
      });
    };
    try {
      await attempt();
    } catch (error) {
      if (signal.aborted || this.server || !this.configuration.fallBack(messageOf(error))) throw error;
      await attempt().catch(() => {
        this.configuration.forgive();
        throw error;
      });
    }
    await this.configuration.apply(role, signal);
    this.note({ systemID, restartedAt });
  }

  async stop(mode: "fast" | "immediate"): Promise<void> {
    await (mode === "fast" ? this.server?.stopWithin(60_000) : this.server?.stop(mode));
  }

  #hear(line: string): void {
    for (const [sign, pattern] of Object.entries(SIGNS) as [Sign, RegExp][])
      if (pattern.test(line) && !this.signs.has(sign)) this.signs.set(sign, performance.now());
    if (LINK_NEWS.test(line)) this.bell.ring();
  }
}
