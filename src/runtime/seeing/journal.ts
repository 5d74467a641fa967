import { isSecret } from "../../cache/secrets.ts";
import type { Kind } from "../../schema/kind.ts";
import { stringifyJson } from "../../wire/json.ts";
import { merged, type Stored } from "../../wire/object.ts";
import type { Drift } from "../children/drift.ts";
import type { Memory } from "../memory.ts";
import type {
  Cause,
  Effect,
  FieldChange,
  ObjectName,
  Read,
  ReconcileRecord,
  Slowdown,
  Write,
} from "../record.ts";
import { REDACTED } from "../redactor.ts";
import { clip } from "../status/conditions.ts";
import type { Wiring } from "../wiring.ts";
import { diffOf, isWithin } from "./diff.ts";
import { type Deed, isNews, type Round } from "./governor.ts";
import { extend, type Trail, type Wake } from "./trails.ts";

const MAX_READS = 50;
const MAX_FIELDS = 24;
const MAX_TEXT = 256;
/** How much of what two long values share is kept, to show where they part. */
const CONTEXT = 24;

/** A write that the server has taken. */
export interface Written {
  readonly action: Write["action"];
  readonly kind?: Kind;
  readonly object: ObjectName;
  readonly request?: string;
  /** The object as it was, if that is known. */
  readonly before?: Stored;
  /** The reply or, for a delete, what was deleted. */
  readonly stored?: Stored;
  /** The two sides of the diff. */
  readonly sides?: readonly [from: unknown, to: unknown];
  readonly drift?: Drift;
}

type Entries = Pick<ReconcileRecord, "causes" | "reads" | "writes" | "effects" | "omitted">;

/** What one reconcile read, wrote and did. It is redacted at the end, when all its Secrets are known. */
export class Journal {
  readonly effects: Effect[] = [];
  readonly #reads: Read[] = [];
  readonly #deeds: (Deed & { readonly secret: boolean })[] = [];
  readonly #wakes: readonly Wake[];
  readonly #wiring: Wiring;
  readonly #memory: Memory;
  readonly #id: string;
  #omitted = 0;
  #trail: Trail | undefined;

  constructor(wiring: Wiring, key: string, memory: Memory, wakes: readonly Wake[]) {
    this.#wiring = wiring;
    this.#memory = memory;
    this.#wakes = wakes;
    this.#id = `${wiring.controller.name} ${key}`;
  }

  /** The trail of this reconcile's writes. */
  get trail(): Trail {
    this.#trail ??= extend(
      this.#id,
      this.#wakes.filter(isNews).map((wake) => this.#wiring.trails.presumed(wake)),
    );
    return this.#trail;
  }

  read(read: Read): void {
    if (this.#reads.length < MAX_READS) this.#reads.push(read);
    else this.#omitted++;
  }

  wrote({ action, kind, object, request, before, stored, sides, drift }: Written): void {
    const { trails, planning } = this.#wiring;
    const most = planning ? Infinity : MAX_FIELDS;
    const diff = sides && diffOf(sides[0], sides[1], most + 1);
    const truncated = diff !== undefined && diff.length > most;
    if (truncated) diff.pop();
    this.#deeds.push({
      action,
      object,
      request,
      diff,
      truncated,
      before,
      drift,
      secret: kind !== undefined && isSecret(kind),
    });
    // A write that changed nothing is answered with someone else's version.
    if (!stored || planning || (before && diff?.length === 0)) return;
    trails.mark(this.trail, action, before, stored);
  }

  round(manager: string): Round {
    for (const wake of this.#wakes) this.#wiring.trails.behind(wake);
    return { id: this.#id, manager, wakes: this.#wakes, deeds: this.#deeds, now: performance.now() };
  }

  entries(): Entries {
    return {
      causes: this.#wakes.map((wake) => this.#cause(wake)),
      reads: this.#reads.map((read) =>
        read.selector === undefined
          ? this.#named(read)
          : merged(this.#named(read), { selector: this.#text(read.selector) }),
      ),
      writes: this.#deeds.map(({ action, object, request, diff, truncated, secret }) => ({
        action,
        object: this.#named(object),
        ...(request !== undefined && { request: this.#text(request) }),
        ...(diff && { diff: diff.map((change) => this.#change(change, secret, action)) }),
        ...(truncated && { truncated }),
      })),
      effects: this.effects.map(({ description, result }) => ({
        description: this.#text(description),
        result,
      })),
      omitted: this.#omitted || undefined,
    };
  }

  presentable(slowdown: Slowdown): Slowdown {
    const { object, field, message } = slowdown;
    return {
      ...slowdown,
      object: this.#named(object),
      field: this.#text(field),
      message: this.#text(message, 1024),
    };
  }

  #cause({ type, object, fields }: Wake): Cause {
    if (!object) return { type };
    return {
      type,
      object: this.#named(object),
      ...(fields && { fields: fields.map((field) => this.#text(field)) }),
    };
  }

  #named<T extends { readonly name?: string; readonly namespace?: string }>(named: T): T {
    const { name, namespace } = named;
    if (!this.#memory.redactor && (name?.length ?? 0) <= MAX_TEXT) return named;
    return {
      ...named,
      ...(name && { name: this.#text(name) }),
      ...(namespace && { namespace: this.#text(namespace) }),
    };
  }

  /** Cut only after redacting, since half a secret would not be recognised. */
  #text(text: string, most: number = MAX_TEXT): string {
    const clean = this.#memory.redactor?.text(text) ?? text;
    return clean.length <= most || this.#wiring.planning ? clean : detached(clip(clean, most));
  }

  #change({ path, from, to }: FieldChange, secret: boolean, action: Write["action"]): FieldChange {
    const { redactor } = this.#memory;
    let [was, is] = [from, to];
    if (secret && !isWithin(path, "metadata") && path !== "type" && path !== "immutable") {
      [was, is] = [REDACTED, REDACTED];
    } else if (redactor) {
      [was, is] = [redactor.value(from), redactor.value(to)];
      // What stood there may be an earlier value of a Secret, which this process never saw.
      const removed = to === undefined && action !== "status" && action !== "finalizer";
      if (removed || stringifyJson(is) !== stringifyJson(to)) was = REDACTED;
    }
    if (!this.#wiring.planning) [was, is] = shortened(was, is);
    const shown = this.#text(path);
    if (from === undefined) return to === undefined ? { path: shown } : { path: shown, to: is };
    return to === undefined ? { path: shown, from: was } : { path: shown, from: was, to: is };
  }
}

/** A slice would keep the whole of the long text alive. */
function detached(text: string): string {
  return Buffer.from(text).toString();
}

/** Two values cut to length, near the place where they first differ. A long list becomes text. */
function shortened(from: unknown, to: unknown): [unknown, unknown] {
  const textOf = (value: unknown): string =>
    typeof value === "object" ? stringifyJson(value) : typeof value === "string" ? value : "";
  const [was, is] = [textOf(from), textOf(to)];
  if (was.length <= MAX_TEXT && is.length <= MAX_TEXT) return [from, to];
  let shared = 0;
  while (shared < was.length && was[shared] === is[shared]) shared++;
  const start = Math.max(0, shared - CONTEXT);
  const cut = (value: unknown, text: string): unknown =>
    start === 0 && text.length <= MAX_TEXT
      ? value
      : detached(clip(`${start > 0 ? "…" : ""}${text.slice(start)}`, MAX_TEXT));
  return [cut(from, was), cut(to, is)];
}
