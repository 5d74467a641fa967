import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { stringifyJson } from "../../wire/json.ts";
import { digest } from "../../wire/names.ts";
import { merged, type Stored, sameJson } from "../../wire/object.ts";
import { timestamp } from "../../wire/time.ts";
import { ReconcileError, SupersededError } from "../outcome.ts";
import type { Pass } from "../pass/pass.ts";
import { editStatus, type StatusEdit, type StoredStatus } from "./conditions.ts";

const ATTEMPTS = 5;

type WithStatus = Stored & { readonly status?: StoredStatus };

/** The value to put at a path, given the object as it stands; `undefined` if it needs no change. */
interface Revision {
  readonly part: "status" | "finalizer";
  valueFor(object: WithStatus): unknown;
  settle?(sent: unknown, reply: WithStatus): void;
}

/**
 * Writes to the object being reconciled. Each is a compare-and-swap on its resourceVersion, so none can
 * land on a recreated object, or undo another writer's conditions or finalizers.
 */
export class Primary {
  readonly #pass: Pass;
  readonly #generation: number | undefined;
  #lastWrite: Promise<unknown> = Promise.resolve();

  constructor(pass: Pass) {
    this.#pass = pass;
    this.#generation = pass.parent.metadata.generation;
  }

  get hasFinalizer(): boolean {
    return this.#pass.parent.metadata.finalizers?.includes(this.#pass.wiring.finalizer) ?? false;
  }

  async addFinalizer(): Promise<void> {
    if (this.hasFinalizer) return;
    const { finalizer } = this.#pass.wiring;
    await this.#swapIfUnchanged({
      part: "finalizer",
      valueFor: ({ metadata: { finalizers = [] } }) =>
        finalizers.includes(finalizer) ? undefined : [...finalizers, finalizer],
    });
  }

  async removeFinalizer(client: Client): Promise<void> {
    const { finalizer } = this.#pass.wiring;
    await this.#swapOnLatest(client, {
      part: "finalizer",
      valueFor: ({ metadata: { finalizers = [] } }) =>
        finalizers.includes(finalizer) ? finalizers.filter((each) => each !== finalizer) : undefined,
    });
  }

  /** Writes the edit only if the object is still as the reconcile read it. */
  persist(edit: StatusEdit): Promise<void> {
    return this.#swapIfUnchanged(this.#statusRevision([edit]));
  }

  /** Merges the edits into whatever status is stored now. Resolves to whether that took a write. */
  writeStatus(client: Client, edits: readonly StatusEdit[]): Promise<boolean> {
    return this.#swapOnLatest(client, this.#statusRevision(edits));
  }

  #statusRevision(edits: readonly StatusEdit[]): Revision {
    const { wiring, memory } = this.#pass;
    const {
      kind: { definition, group },
      status,
    } = wiring.controller;
    // Built-in kinds drop a condition's observedGeneration, which would look like a change every time.
    const generation =
      /^[^.]*$|\.k8s\.io$/.test(group) && status !== "standard" ? undefined : this.#generation;
    return {
      part: "status",
      valueFor: (object) => {
        const edited = editStatus(object.status, edits, { generation, now: timestamp() });
        const next = definition?.withDefaults(merged(object, { status: edited })).status ?? edited;
        if (sameJson(next, object.status ?? {})) return undefined;
        return memory.settled && memory.settled.get("status") === rewriting(edits, object) ? undefined : next;
      },
      settle: (sent, reply) => {
        if (sameJson(sent, reply.status)) return;
        memory.settled ??= new Map();
        memory.settled.set("status", rewriting(edits, reply));
      },
    };
  }

  #swapIfUnchanged(revision: Revision): Promise<void> {
    const swap = async (): Promise<void> => {
      const pass = this.#pass;
      const { parent, client, wiring } = pass;
      const value = revision.valueFor(parent);
      const reply = value === undefined ? undefined : await this.#send(client, parent, revision, value);
      if (reply) {
        pass.parent = reply;
      } else if (value !== undefined || revision.part === "status") {
        // With nothing to write, a stale cache could still be hiding a newer intent.
        const live = await wiring.cache.refresh(wiring.controller.kind, parent.metadata, client);
        if (live?.metadata.resourceVersion !== parent.metadata.resourceVersion) throw new SupersededError();
        if (value !== undefined) throw refused(revision);
      }
    };
    const result = this.#lastWrite.then(swap);
    this.#lastWrite = result.catch(() => undefined);
    return result;
  }

  async #swapOnLatest(client: Client, revision: Revision): Promise<boolean> {
    const { parent, wiring } = this.#pass;
    let base = wiring.primary.get(parent.metadata);
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (base?.metadata.uid !== parent.metadata.uid) return false;
      const value = revision.valueFor(base);
      if (value === undefined) return false;
      if (await this.#send(client, base, revision, value)) return true;
      const live = await wiring.cache.refresh(wiring.controller.kind, base.metadata, client);
      if (live?.metadata.resourceVersion === base.metadata.resourceVersion && attempt > 0)
        throw refused(revision);
      base = live;
    }
    throw new SupersededError();
  }

  /** Resolves to `undefined` if the object is no longer `base`. */
  async #send(client: Client, base: Stored, revision: Revision, value: unknown): Promise<Stored | undefined> {
    const { name, namespace, resourceVersion } = base.metadata;
    const status = revision.part === "status";
    const operations = [
      { op: "replace", path: "/metadata/resourceVersion", value: resourceVersion },
      { op: "add", path: status ? "/status" : "/metadata/finalizers", value },
    ];
    try {
      const { kind } = this.#pass.wiring.controller;
      const reply = await client.patch(kind, name, operations, {
        namespace,
        subresource: status ? "status" : undefined,
      });
      const part = ({ status: state, metadata: { finalizers } }: WithStatus): object =>
        status ? { status: state } : { metadata: { finalizers } };
      const change = { before: base, sides: [part(base), part(reply)] } as const;
      this.#pass.wrote(revision.part, reply, reply.metadata.resourceVersion !== resourceVersion, change);
      revision.settle?.(value, reply);
      return reply;
    } catch (error) {
      if (isApiError(error, 404, 409)) return undefined;
      throw error;
    }
  }
}

/** Names the fact that these edits, once the server has rewritten them, give this status. */
function rewriting(edits: readonly StatusEdit[], { status, metadata }: WithStatus): string {
  const wanted = edits.map(({ fields, conditions }) => [[...fields], [...conditions]]);
  return digest(stringifyJson([wanted, status, metadata.generation]), 20);
}

function refused({ part }: Revision): ReconcileError {
  const hint = part === "status" ? " Check that its CRD has the status subresource." : "";
  return new ReconcileError("WriteRefused", `The server refused the ${part} of an unchanged object.${hint}`);
}
