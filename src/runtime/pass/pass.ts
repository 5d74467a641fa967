import { isSecret, type SecretData } from "../../cache/secrets.ts";
import { keyOf } from "../../cache/store.ts";
import type { View } from "../../cache/view.ts";
import type { Attempt, Call, Client } from "../../client/api.ts";
import type { Kind } from "../../schema/kind.ts";
import { deepFreeze, isRecord, merged, type Stored } from "../../wire/object.ts";
import type { Labels } from "../../wire/selector.ts";
import { parentLabels } from "../children/marks.ts";
import type { Log } from "../log.ts";
import { expectEcho, type Memory } from "../memory.ts";
import { ReconcileError } from "../outcome.ts";
import { objectName, type Write } from "../record.ts";
import { Redactor } from "../redactor.ts";
import { demand, type Permit } from "../replicas/authority.ts";
import { Journal, type Written } from "../seeing/journal.ts";
import type { ReconcileTrace } from "../seeing/tracing.ts";
import type { Wake } from "../seeing/trails.ts";
import { kindId, type Wiring } from "../wiring.ts";
import { Tenancy } from "./tenancy.ts";

export type Declaration = "owns" | "reads" | "writes" | "deletes";

/** Where an object is, or would be. */
export interface Address {
  readonly namespace?: string;
  readonly name: string;
}

/** What one reconcile is given besides its object. */
export interface Occasion {
  readonly memory: Memory;
  readonly signal: AbortSignal;
  readonly permit: Permit;
  readonly wakes: readonly Wake[];
  readonly trace?: ReconcileTrace;
}

/** One reconcile of one object: what its parts share. */
export class Pass {
  readonly wiring: Wiring;
  readonly memory: Memory;
  readonly key: string;
  readonly labels: Labels;
  readonly tenancy: Tenancy;
  readonly log: Log;
  readonly journal: Journal;
  readonly generation: number | undefined;
  readonly startedAt = Date.now();
  /** Stops at the deadline, and refuses requests once the pass has ended. */
  readonly client: Client;
  /** For the status and Events, which go out after the deadline too. It still needs the permit. */
  readonly lastingClient: Client;
  readonly signal: AbortSignal;
  /** The object as this pass read it, with its own writes since. */
  parent: Stored;
  readonly #permit: Permit;
  readonly #start = performance.now();
  #ended = false;

  constructor(wiring: Wiring, parent: Stored, { memory, signal, permit, wakes, trace }: Occasion) {
    const { namespace, name } = parent.metadata;
    this.wiring = wiring;
    this.parent = parent;
    this.memory = memory;
    this.signal = signal;
    this.#permit = permit;
    this.key = keyOf(parent.metadata);
    this.labels = parentLabels(wiring.controller.kind, parent);
    this.generation = parent.metadata.generation;
    this.journal = new Journal(wiring, this.key, memory, wakes);
    this.tenancy = new Tenancy(wiring.controller, namespace);
    this.log = wiring.log.child({ namespace, name }, (text) => this.redact(text));
    const client = trace?.follow(wiring.client, (text) => this.redact(text)) ?? wiring.client;
    const { flights } = wiring.trails;
    this.lastingClient = client.derive({
      beforeSend: (call) => {
        demand(permit);
        flights.sent(call, this.journal);
      },
      afterAttempt: (call) => flights.answered(call),
    });
    this.client = client.derive({
      namespace,
      signal,
      beforeSend: (call) => {
        this.demandActive();
        if (call.kind && isSecret(call.kind) && isRecord(call.body)) this.redactor.hideSecret(call.body);
        flights.sent(call, this.journal);
      },
      afterAttempt: (call, attempt) => {
        flights.answered(call);
        this.#hideValues(call, attempt);
      },
      onWarning: (warning) => this.log.warn("The server sent a warning", { warning }),
    });
  }

  /** Milliseconds since it began. */
  get age(): number {
    return performance.now() - this.#start;
  }

  get redactor(): Redactor {
    const { name, namespace = "" } = this.parent.metadata;
    this.memory.redactor ??= new Redactor([name, namespace]);
    return this.memory.redactor;
  }

  redact<T>(value: T): T {
    return this.memory.redactor ? this.memory.redactor.json(value) : value;
  }

  end(): void {
    this.#ended = true;
    this.wiring.trails.flights.abandon(this.journal);
  }

  demandActive(): void {
    this.signal.throwIfAborted();
    demand(this.#permit);
    if (this.#ended)
      throw new ReconcileError("NotAwaited", 'ctx was used after its reconcile ended. Add "await".');
  }

  declares(kind: Kind, list: Declaration): boolean {
    return this.wiring.controller[list].some((each) => each === kind || kindId(each) === kindId(kind));
  }

  /** The view of a kind that the controller declared in one of these lists. */
  view(kind: Kind, ...lists: Declaration[]): View {
    this.demandActive();
    const view = lists.some((list) => this.declares(kind, list)) && this.wiring.views.get(kindId(kind));
    if (view) return view;
    const remedy = `add it to this controller's '${lists.join("' or '")}'`;
    throw new ReconcileError("KindNotDeclared", `${kind.kind} is not declared: ${remedy}.`);
  }

  /** Where the named object is, if the view can tell whether it exists. */
  address(view: View, { name, namespace }: Partial<Address> = {}): Address {
    if (typeof name !== "string" || name === "") {
      throw new ReconcileError("NameMissing", `The ${view.kind.kind} needs a name.`);
    }
    return { name, namespace: this.namespaceIn(view, namespace) };
  }

  namespaceIn(view: View, given: string | undefined): string | undefined {
    const namespace = this.tenancy.resolve(view.kind, given);
    if (view.spans(namespace)) return namespace;
    const message = `The operator does not watch namespace "${namespace}". Add it to the operator's namespaces.`;
    throw new ReconcileError("NamespaceNotWatched", message);
  }

  /** A cached object or a reply, as the author gets it. A Secret is fetched, and may turn out newer or gone. */
  async present(kind: Kind, object: Stored): Promise<Stored | undefined> {
    const whole = await this.wiring.cache.whole(kind, object, this.client);
    if (!whole) return undefined;
    if (isSecret(kind)) this.redactor.hideSecret(whole as SecretData);
    return deepFreeze(kind.definition?.withDefaults(whole) ?? whole);
  }

  async presentAll(kind: Kind, objects: readonly Stored[]): Promise<Stored[]> {
    const presented: Stored[] = [];
    // Each Secret may cost a request, so a long list goes a few at a time.
    for (let from = 0; from < objects.length; from += 16) {
      const batch = await Promise.all(
        objects.slice(from, from + 16).map((object) => this.present(kind, object)),
      );
      presented.push(...batch.filter((object) => object !== undefined));
    }
    return presented;
  }

  /** Notes a write. `madeVersion` says that the reply is known to be this write's own version. */
  wrote(
    action: Write["action"],
    stored: Stored,
    madeVersion: boolean,
    change?: Pick<Written, "kind" | "before" | "sides" | "drift">,
  ): void {
    this.journal.wrote(merged(change, { action, object: objectName(stored), stored }));
    if (madeVersion) expectEcho(this.memory, stored);
  }

  #hideValues({ kind, subresource }: Call, { reply }: Attempt): void {
    if (!kind || !isRecord(reply)) return;
    if (isSecret(kind)) {
      for (const secret of (reply.items ?? [reply]) as SecretData[]) this.redactor.hideSecret(secret);
    } else if (subresource === "token" && isRecord(reply.status)) {
      this.redactor.hide(String(reply.status.token));
    }
  }
}
