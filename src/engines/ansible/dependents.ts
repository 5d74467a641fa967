// Tells whether the objects that a role made have changed since it last had them in hand.
import { isSecret } from "../../cache/secrets.ts";
import type { Context } from "../../runtime/context.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { stringifyJson } from "../../wire/json.ts";
import { digest } from "../../wire/names.ts";
import { isRecord, type Stored } from "../../wire/object.ts";

/** Annotations in which Kubernetes notes its own work. */
const BOOKKEEPING = /^(deployment|pv|volume|volume\.beta|kubectl)\.kubernetes\.io\//;

/** Changes with anything in an object but its status. A Secret's values are not in it. */
export function stateOf(kind: Kind, object: Stored): string {
  const { metadata, status: _, ...content } = object as Stored & { readonly status?: unknown };
  const { uid, resourceVersion, generation, labels, deletionTimestamp } = metadata;
  if (isSecret(kind)) return `${uid} ${resourceVersion}`;
  const annotations = Object.entries(metadata.annotations ?? {}).filter(([key]) => !BOOKKEEPING.test(key));
  return digestOf([uid, generation ?? content, labels, Object.fromEntries(annotations), deletionTimestamp]);
}

/** The same for equal values, in whatever order their keys are. */
export function digestOf(value: unknown): string {
  return digest(stringifyJson(sorted(value)), 20);
}

function sorted(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(sorted);
  if (!isRecord(value)) return value ?? null;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, sorted(value[key])]));
}

/** A parent's watched children, as they were before a run and as the run has changed them. */
export class Dependents {
  readonly #kinds: readonly Kind[];
  readonly #states = new Map<string, string>();

  private constructor(kinds: readonly Kind[]) {
    this.#kinds = kinds;
  }

  static async of(ctx: Context, kinds: readonly Kind[]): Promise<Dependents> {
    const dependents = new Dependents(kinds);
    for (const kind of kinds) for (const child of await ctx.children(kind)) dependents.wrote(kind, child);
    return dependents;
  }

  get digest(): string {
    return digestOf(Object.fromEntries(this.#states));
  }

  wrote(kind: Kind, child: Stored): void {
    // Another version of the kind would never compare equal.
    const watched = this.#kinds.some(
      (each) => each.apiVersion === kind.apiVersion && each.kind === kind.kind,
    );
    if (watched) this.#states.set(idOf(kind, child.metadata), stateOf(kind, child));
  }

  deleted(kind: Kind, child: { readonly namespace?: string; readonly name?: string }): void {
    this.#states.delete(idOf(kind, child));
  }
}

function idOf(
  kind: Kind,
  { namespace, name }: { readonly namespace?: string; readonly name?: string },
): string {
  return `${resourceName(kind)} ${namespace ?? ""} ${name}`;
}
