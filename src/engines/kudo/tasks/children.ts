// The objects of one instance, as one reconcile applies, deletes and repairs them.
import { type Waiting } from "../../../runtime/context.ts";
import { ReconcileError } from "../../../runtime/outcome.ts";
import { type Readiness, readiness } from "../../../runtime/readiness.ts";
import { messageOf } from "../../../wire/errors.ts";
import type { Stored } from "../../../wire/object.ts";
import type { EngineKind } from "../../files/index.ts";
import { type Standing, waitingFor } from "../../health.ts";
import { identityOf, type KudoContext, kindOf, type Manifest, type Rendered, titleOf } from "../model.ts";
import type { Kept } from "../record.ts";
import { runsPods } from "../render/manifests.ts";

/** How the kept objects stand, after their repair. */
export interface Health {
  readonly error?: unknown;
  readonly unready?: Waiting;
}

/** A claim may bind only once a later step mounts it, so nothing waits for one. */
export function healthOf(object: Stored): Readiness {
  const found = readiness(object);
  const unbound = object.kind === "PersistentVolumeClaim" && found.state === "progressing";
  return unbound ? { ...found, state: "ready" } : found;
}

export class Children {
  readonly ctx: KudoContext;
  readonly #kinds: readonly EngineKind[];
  /** The instance's namespace. */
  readonly #home: string | undefined;
  readonly #kept: Map<string, Kept>;
  /** What a task has declared in this reconcile, with how it stands. */
  readonly #touched = new Map<string, Stored | undefined>();

  constructor(ctx: KudoContext, kinds: readonly EngineKind[], kept: readonly Kept[], home?: string) {
    this.ctx = ctx;
    this.#home = home;
    this.#kinds = kinds;
    this.#kept = new Map(kept.map((each) => [identityOf(each.object), each]));
  }

  get kept(): Kept[] {
    return [...this.#kept.values()];
  }

  declares(object: Manifest): boolean {
    return kindOf(this.#kinds, object) !== undefined;
  }

  kindOf(object: Manifest): EngineKind {
    const kind = kindOf(this.#kinds, object);
    if (kind) return kind;
    const message = `This version of the package no longer declares the kind of ${titleOf(object)}: cancel the plan.`;
    throw new ReconcileError("KindNotDeclared", message);
  }

  /** Applies the object, and with `run`, repairs it from now on. */
  async apply({ template, object }: Rendered, run: string | undefined): Promise<Stored> {
    const id = identityOf(object);
    this.#touched.set(id, undefined);
    const stored = await this.ctx.apply(this.kindOf(object), object);
    this.#touched.set(id, stored);
    if (run) this.#kept.set(id, { template, object, run });
    else this.#kept.delete(id);
    return stored;
  }

  async delete(object: Manifest): Promise<void> {
    this.#touched.set(identityOf(object), undefined);
    const foreground = runsPods(object) && object.kind !== "Pod";
    await this.ctx.delete(this.kindOf(object), object, { foreground });
    this.#kept.delete(identityOf(object));
  }

  async find(object: Manifest): Promise<Stored | undefined> {
    const { name, namespace = this.#home } = object.metadata;
    const found = await this.ctx.children(this.kindOf(object));
    return found.find(({ metadata }) => metadata.name === name && metadata.namespace === namespace);
  }

  /** Stops repairing what earlier runs made from these templates. As in KUDO, only a task deletes. */
  release(templates: readonly string[], run: string): void {
    for (const [id, kept] of this.#kept)
      if (kept.run !== run && templates.includes(kept.template)) this.#kept.delete(id);
  }

  /** Applies again each kept object that no task has touched. One that fails does not stop the others. */
  async repair(): Promise<Health> {
    let error: unknown;
    const standings: Standing[] = [];
    for (const [id, { object }] of this.#kept) {
      const kind = kindOf(this.#kinds, object);
      try {
        const stored =
          this.#touched.has(id) || !kind ? this.#touched.get(id) : await this.ctx.apply(kind, object);
        const health = stored && healthOf(stored);
        if (health) standings.push({ title: titleOf(object), ...health });
      } catch (thrown) {
        this.ctx.signal.throwIfAborted();
        const reason = thrown instanceof ReconcileError ? thrown.reason : "RepairFailed";
        error ??= new ReconcileError(reason, `Cannot repair ${titleOf(object)}: ${messageOf(thrown)}`);
      }
    }
    return { error, unready: waitingFor(standings) };
  }

  /** Spares every child from the runtime's pruning. */
  async keepAll(kinds: readonly EngineKind[]): Promise<void> {
    for (const kind of kinds) for (const child of await this.ctx.children(kind)) this.ctx.keep(kind, child);
  }
}
