import type { Kind } from "../schema/kind.ts";
import { parseJson } from "../wire/json.ts";
import type { ListConsumer, ListOptions } from "./api.ts";
import { ConnectionError, isApiError } from "./errors.ts";
import { ItemSplitter } from "./items.ts";
import { type Query, selectorQuery } from "./paths.ts";
import { describe } from "./refusals.ts";
import { type AnyObject, asObject, asPage, type Page } from "./replies.ts";
import { requestFor } from "./requests.ts";
import type { Scope } from "./scope.ts";
import type { Sender } from "./sender.ts";

const MAX_ITEM_MIB = 32;
const MAX_RETRIES_AFTER_CUT = 3;

export interface Listing {
  readonly kind: Kind;
  readonly options: ListOptions;
  readonly consumer: ListConsumer<AnyObject>;
}

/** Hands over each item while its page is still coming, and resolves to the list's resourceVersion. */
export async function listEach(sender: Sender, scope: Scope, listing: Listing): Promise<string> {
  const limit = String(listing.options.pageSize ?? 500);
  let page = await readPage(sender, scope, listing, { limit });
  while (page.continue) {
    try {
      page = await readPage(sender, scope, listing, { limit, continue: page.continue });
    } catch (error) {
      if (!isApiError(error, 410)) throw error;
      listing.consumer.restart();
      page = await readPage(sender, scope, listing, {});
    }
  }
  return page.resourceVersion ?? "";
}

async function readPage(
  sender: Sender,
  scope: Scope,
  { kind, options, consumer }: Listing,
  paging: Query,
): Promise<Page["metadata"]> {
  const query = { ...selectorQuery(options), ...paging };
  const { call, headers, signal } = requestFor(scope, { verb: "list", kind, options, query });
  const unreadable = (problem = "is not a list"): ConnectionError =>
    new ConnectionError(
      `The answer to ${describe(call)} ${problem}: check the server's address, and any proxy before it.`,
    );
  let handedOver = 0;
  for (let retries = 0; ; retries++) {
    const splitter = new ItemSplitter();
    let seen = 0;
    let receiving = false;
    const data = (chunk: Buffer, wanted: () => boolean): boolean => {
      receiving = false;
      for (const text of splitter.push(chunk)) {
        if (++seen <= handedOver || !wanted()) continue;
        const object = asObject(jsonOf(text), kind, call.metadataOnly);
        if (!object) throw unreadable();
        consumer.item(object);
        handedOver++;
      }
      if (splitter.size > MAX_ITEM_MIB * 2 ** 20) throw unreadable(`has a part over ${MAX_ITEM_MIB} MiB`);
      receiving = true;
      return false;
    };
    const sink = { open: (): void => void (receiving = true), data };
    const stream = { path: call.path, quietMs: sender.timing.requestMs, sink };
    try {
      await sender.send(scope, { call, headers, signal, stream: () => stream });
    } catch (error) {
      if (!receiving || !(error instanceof ConnectionError) || retries >= MAX_RETRIES_AFTER_CUT) throw error;
      // A later page is the same every time, so it can go on where it was cut. The first is of a newer state.
      if (!paging.continue) {
        handedOver = 0;
        consumer.restart();
      }
      continue;
    }
    const rest = jsonOf(splitter.rest) as { items?: unknown } | undefined;
    const allCut = Array.isArray(rest?.items) && rest.items.length === seen;
    const page = asPage(allCut ? { ...rest, items: [] } : rest, kind);
    if (!page || page.items.length > 0) throw unreadable();
    return page.metadata;
  }
}

function jsonOf(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}
