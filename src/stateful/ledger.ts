import type * as z from "zod";
import { isApiError } from "../client/errors.ts";
import { ConfigMap, Secret } from "../kinds/index.ts";
import type { ChildOptions } from "../runtime/context.ts";
import { SupersededError, TerminalError } from "../runtime/outcome.ts";
import { messageOf } from "../wire/errors.ts";
import { sameJson } from "../wire/object.ts";
import type { Labels } from "../wire/selector.ts";
import type { Owning } from "./owning.ts";

/** Where a ledger is kept, its schema, and what it starts as. */
export interface LedgerOptions<T> extends ChildOptions {
  readonly name: string;
  /** Keeps it in a Secret, and not a ConfigMap. */
  readonly secret?: boolean;
  readonly labels?: Labels;
  /** A ledger that does not fit it stalls the object, and is left as it is. */
  readonly schema: z.ZodType<T>;
  /** Called only when the server has no such ledger. */
  readonly initial: () => T | Promise<T>;
}

/** An operator's own record of an application. Both calls end the reconcile if the record has moved on. */
export interface Ledger<T> {
  readonly value: T;
  /** Stores a new value by compare-and-swap. An equal value costs no request. */
  write(value: T): Promise<void>;
  /** Makes sure, past the cache, that `value` is what is stored. Call it before a risky act. */
  confirm(): Promise<void>;
}

const KEY = "ledger.json";

/** Reads or makes a ledger: JSON in a child that, unlike status, outlives its parent and survives a backup. */
export async function openLedger<T>(
  ctx: Owning<typeof ConfigMap | typeof Secret>,
  { name, secret = false, labels, schema, initial, retain = true, adopt }: LedgerOptions<T>,
): Promise<Ledger<T>> {
  // The two kinds differ, for this purpose, only in how their data is encoded.
  const kind = (secret ? Secret : ConfigMap) as typeof ConfigMap;
  const encoding = secret ? "base64" : "utf8";
  const dataOf = (value: T): Record<string, string> => ({
    [KEY]: Buffer.from(JSON.stringify(value, undefined, 1)).toString(encoding),
  });
  const found =
    (await ctx.children(kind)).find(({ metadata }) => metadata.name === name) ??
    (await ctx.client.find(kind, name));
  const data = found ? found.data : dataOf(await initial());
  let stored = await ctx.create(kind, { metadata: { name, labels }, data }, { retain, adopt });
  let value = parsed(
    Buffer.from(stored.data?.[KEY] ?? "", encoding).toString(),
    schema,
    `${kind.kind} "${name}"`,
  );
  let isFresh = false;

  return {
    get value(): T {
      return value;
    },
    async write(next: T): Promise<void> {
      if (sameJson(JSON.parse(JSON.stringify(next)), JSON.parse(JSON.stringify(value)))) return;
      const { resourceVersion } = stored.metadata;
      try {
        stored = await ctx.client.patch(kind, name, { metadata: { resourceVersion }, data: dataOf(next) });
      } catch (error) {
        throw isApiError(error, 404, 409) ? new SupersededError() : error;
      }
      [value, isFresh] = [next, true];
    },
    async confirm(): Promise<void> {
      if (isFresh) return;
      const live = await ctx.client.find(kind, name, { metadataOnly: true });
      if (live?.metadata.resourceVersion !== stored.metadata.resourceVersion) throw new SupersededError();
      isFresh = true;
    },
  };
}

function parsed<T>(text: string, schema: z.ZodType<T>, title: string): T {
  let problem: string;
  try {
    const { data, error } = schema.safeParse(JSON.parse(text));
    if (!error) return data;
    problem = error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`)[0] ?? "";
  } catch (error) {
    // A syntax error quotes the text, which may be a key.
    problem = error instanceof SyntaxError ? "it is not JSON" : messageOf(error);
  }
  throw new TerminalError(
    "LedgerUnreadable",
    `${KEY} in ${title} was edited, or written by a newer operator (${problem}): put it back as it was.`,
  );
}
