import { setTimeout as sleep } from "node:timers/promises";
import type { CallOptions, Client } from "../client/api.ts";
import { isReady } from "../runtime/readiness.ts";
import type { Kind, ObjectOf } from "../schema/kind.ts";
import { type Duration, milliseconds } from "../wire/duration.ts";
import type { Condition, Stored } from "../wire/object.ts";

/** How long to wait. */
export interface WaitOptions {
  /** 60 seconds by default. */
  readonly timeout?: Duration;
  readonly signal?: AbortSignal;
}

/** What a passing check gives back. A check that returns nothing never passes. */
type Passed<T> = Exclude<T, false | undefined>;

/**
 * Repeats `check` while it throws or returns `false` or `undefined`, and resolves to what it then returns.
 * When time is up it throws the last failure.
 */
export async function eventually<T>(
  check: () => T | Promise<T>,
  options: WaitOptions = {},
): Promise<Passed<T>> {
  const limit = milliseconds(options.timeout ?? "60s");
  // Made here, so that its stack names the caller.
  const timedOut = new Error("");
  const explain = (what: string): Error =>
    Object.assign(timedOut, { message: `Waited ${limit / 1000} s, but the check ${what}` });
  let lastFailure = (): unknown => explain("never finished.");
  const finished = new AbortController();
  const repeat = async (): Promise<Passed<T>> => {
    const began = performance.now();
    // A long wait asks less often, so that it does not starve what it waits for.
    const longest = (): number => Math.min(Math.max(100, (performance.now() - began) / 20), 1000);
    for (let pause = 5; ; pause = Math.min(pause * 1.5, longest())) {
      try {
        const value = await check();
        if (value !== false && value !== undefined) return value as Passed<T>;
        const hint = value === undefined ? " If it only makes assertions, end it with `return true`." : "";
        lastFailure = () => explain(`still returned ${value === false ? "false" : "undefined"}.${hint}`);
      } catch (error) {
        lastFailure = () => error;
      }
      await sleep(pause, undefined, { signal: finished.signal });
    }
  };
  options.signal?.throwIfAborted();
  try {
    return await new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(lastFailure()), Math.min(limit, 2 ** 31 - 1));
      finished.signal.addEventListener("abort", () => clearTimeout(timer));
      options.signal?.addEventListener("abort", () => reject(options.signal?.reason), {
        signal: finished.signal,
      });
      repeat().then(resolve, reject);
    });
  } finally {
    finished.abort();
  }
}

/** Where an object is, and how long to wait for it. */
export interface UntilOptions extends WaitOptions, CallOptions {}

interface Reported extends Stored {
  readonly status?: { readonly observedGeneration?: number; readonly conditions?: readonly Condition[] };
}

/** Waits until the object exists and passes the test. A failure shows its conditions. */
export function until<K extends Kind>(
  client: Client,
  kind: K,
  name: string,
  test: (object: ObjectOf<K>) => unknown,
  options: UntilOptions = {},
): Promise<ObjectOf<K>> {
  return untilObject(client, kind, name, { test, failure: "is not as expected" }, options);
}

/** Waits until the object's current generation has a condition with this type, status ("True") and reason. */
export function untilCondition<K extends Kind>(
  client: Client,
  kind: K,
  name: string,
  { type, status = "True", reason }: Pick<Condition, "type"> & Partial<Pick<Condition, "status" | "reason">>,
  options: UntilOptions = {},
): Promise<ObjectOf<K>> {
  const test = (object: Reported): boolean => {
    const found = object.status?.conditions?.find((each) => each.type === type);
    const observed = found?.observedGeneration ?? object.status?.observedGeneration;
    if (observed !== undefined && observed < (object.metadata.generation ?? 0)) return false;
    return found?.status === status && (reason === undefined || found.reason === reason);
  };
  const failure = `does not have ${type}=${status}${reason ? ` (${reason})` : ""}`;
  return untilObject(client, kind, name, { test, failure }, options);
}

/** Waits until the object's current generation has the condition `Ready`, or if its kind has none, `isReady`. */
export function untilReady<K extends Kind>(
  client: Client,
  kind: K,
  name: string,
  options?: UntilOptions,
): Promise<ObjectOf<K>> {
  const lacksCondition = ["", "apps", "batch"].includes(kind.group) && !["Pod", "Node"].includes(kind.kind);
  return lacksCondition
    ? untilObject(client, kind, name, { test: isReady, failure: "is not ready" }, options ?? {})
    : untilCondition(client, kind, name, { type: "Ready" }, options);
}

/** Waits until the object does not exist. A failure shows its finalizers and conditions. */
export async function untilGone(
  client: Client,
  kind: Kind,
  name: string,
  options: UntilOptions = {},
): Promise<void> {
  await eventually(async () => {
    const object = await client.find(kind, name, options);
    if (object) throw new Error(describe(object, "still exists"));
    return true;
  }, options);
}

async function untilObject<K extends Kind>(
  client: Client,
  kind: K,
  name: string,
  { test, failure }: { readonly test: (object: ObjectOf<K>) => unknown; readonly failure: string },
  options: UntilOptions,
): Promise<ObjectOf<K>> {
  const { object } = await eventually(async () => {
    const object = await client.get(kind, name, options);
    if (!(await test(object))) throw new Error(describe(object, failure));
    return { object };
  }, options);
  return object;
}

function describe({ kind, metadata, status }: Reported, failure: string): string {
  const { conditions = [], ...fields } = status ?? {};
  const lines = [
    `${kind} ${metadata.namespace ? `${metadata.namespace}/` : ""}${metadata.name} ${failure}.`,
    metadata.generation !== undefined && `generation: ${metadata.generation}`,
    metadata.deletionTimestamp && `deleted at: ${metadata.deletionTimestamp}`,
    metadata.finalizers && `finalizers: ${metadata.finalizers.join(", ")}`,
    `status: ${JSON.stringify(fields)}`,
    ...conditions.map(
      (each) => `${each.type}=${each.status} ${each.reason} ${JSON.stringify(each.message ?? "")}`,
    ),
  ];
  return lines.filter(Boolean).join("\n  ");
}
