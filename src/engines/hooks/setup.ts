import type { Context } from "../../runtime/context.ts";
import type { Stored } from "../../wire/object.ts";
import type { EngineKind, EngineObject } from "../files/index.ts";
import type { Declaration } from "./declaration.ts";
import type { Memo } from "./memo.ts";
import type { Caller } from "./protocol/caller.ts";

/** Timers take no more than about 24 days. */
export const LONGEST_TIMER = 2 ** 31 - 1;

/** A controller's file, and what setpoint.yaml adds to it. */
export interface Setup extends Declaration {
  readonly caller: Caller;
  /** The kinds that the customize hook may ask for. */
  readonly related: readonly EngineKind[];
  readonly otherNamespaces: "all" | readonly string[];
  readonly maxChildren: number;
}

export type Live = Stored<EngineObject>;
export type HookContext = Context<EngineKind, EngineKind, EngineKind>;

/** What the steps of one reconcile share. */
export interface Round {
  readonly setup: Setup;
  readonly kind: EngineKind;
  readonly parent: Live;
  readonly ctx: HookContext;
  readonly memo: Memo;
}

/**
 * The namespaces in which the hook may read and make objects. A cluster-scoped parent has none of its own, so it
 * reaches all unless some are listed.
 */
export function reachOf({ setup, parent }: Pick<Round, "setup" | "parent">): "all" | readonly string[] {
  const { otherNamespaces: others } = setup;
  const home = parent.metadata.namespace;
  if (others === "all" || (!home && others.length === 0)) return "all";
  return [...new Set([...(home ? [home] : []), ...others])];
}

export function reaches(round: Pick<Round, "setup" | "parent">, namespace: string | undefined): boolean {
  const reach = reachOf(round);
  return namespace === undefined || reach === "all" || reach.includes(namespace);
}
