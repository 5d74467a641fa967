import type { Filter } from "../../cache/informer.ts";
import { keyOf } from "../../cache/store.ts";
import { parentKeyOf } from "../children/marks.ts";
import type { Controller } from "../controller.ts";
import type { Authority } from "./authority.ts";

/** What a sharded replica caches for one controller: the primary objects of its shares, and their children. */
export function shareFilters(
  { caches }: Authority,
  { kind }: Controller,
  manager: string,
): { readonly primary: Filter; readonly child: Filter } | undefined {
  if (!caches) return undefined;
  return {
    primary: ({ metadata }) => caches(keyOf(metadata)),
    child: (child) => {
      const parent = parentKeyOf(child, kind, manager);
      return parent !== undefined && caches(parent);
    },
  };
}
