import type { Cache } from "../cache/cache.ts";
import { Projection } from "../cache/projection.ts";
import type { View } from "../cache/view.ts";
import type { Client } from "../client/api.ts";
import type { Kind } from "../schema/kind.ts";
import type { Stored, StoredMeta } from "../wire/object.ts";
import { requirementsOf, satisfies } from "../wire/selector.ts";
import { reachOf } from "./access.ts";
import { OPERATOR_LABEL } from "./children/marks.ts";
import { type Controller, mayUseFinalizer } from "./controller.ts";
import type { EventRecorder } from "./events.ts";
import { finalizerOf } from "./finalizer.ts";
import type { Log } from "./log.ts";
import type { Operator } from "./operator.ts";
import type { Authority } from "./replicas/authority.ts";
import { shareFilters } from "./replicas/filters.ts";
import type { OwnMetrics } from "./seeing/own-metrics.ts";
import type { Registry } from "./seeing/registry.ts";
import type { Trails } from "./seeing/trails.ts";
import { Subscriptions } from "./subscriptions.ts";

/** What the controllers of one running operator share. */
export interface Services {
  readonly operator: Operator;
  /** The namespaces that it watches; absent for all. */
  readonly scope: readonly string[] | undefined;
  /** The namespace in which it keeps its own objects. */
  readonly home: string;
  readonly authority: Authority;
  readonly metrics: Registry;
  readonly ownMetrics: OwnMetrics;
  readonly trails: Trails;
  readonly cache: Cache;
  readonly events: EventRecorder;
  readonly log: Log;
  /** Set by `plan`, under which effects do not run. */
  readonly planning?: boolean;
}

/** A controller, connected to the caches that its declaration asks for. */
export interface Wiring extends Services {
  readonly controller: Controller;
  readonly manager: string;
  readonly finalizer: string;
  readonly client: Client;
  readonly primary: View;
  /** The views of owned, read, written and deleted kinds, by `kindId`. */
  readonly views: ReadonlyMap<string, View>;
  /** For the kinds that `reads` declares with `only`, by `kindId`. */
  readonly projections: ReadonlyMap<string, Projection>;
  readonly subscriptions: Subscriptions;
}

export function kindId({ apiVersion, kind }: Kind): string {
  return `${apiVersion} ${kind}`;
}

/** Whether the controller has anything to do for one of its objects. */
export function wants({ controller, finalizer }: Wiring, { metadata }: Stored): boolean {
  if (isLeaving(controller, metadata)) return metadata.finalizers?.includes(finalizer) ?? false;
  return satisfies(metadata.labels, controller.selector) && (controller.when?.(metadata) ?? true);
}

/** Whether the object is due to be finalized. */
export function isLeaving({ when, finalize }: Controller, metadata: StoredMeta): boolean {
  return Boolean(metadata.deletionTimestamp ?? (finalize && when && !when(metadata)));
}

/** Kinds in which a controller must see strangers' objects too. */
function seenWhole({ reads, writes, deletes }: Controller): Kind[] {
  return [...reads, ...writes, ...deletes];
}

/** An object that leaves the selector keeps its finalizer, so its deletion must still be seen. */
function watchesAllPrimaries(controller: Controller): boolean {
  return controller.selector.length === 0 || mayUseFinalizer(controller);
}

export function wire(services: Services, controller: Controller): Wiring {
  const { operator, scope, cache, log } = services;
  const whole = new Set(
    operator.controllers
      .flatMap((each) => [...seenWhole(each), ...(watchesAllPrimaries(each) ? [each.kind] : [])])
      .map(kindId),
  );
  const ours = requirementsOf({ [OPERATOR_LABEL]: operator.name });
  const manager = `${operator.name}/${controller.name}`;
  const share = shareFilters(services.authority, controller, manager);
  const views = new Map<string, View>();
  for (const kind of [...controller.owns, ...seenWhole(controller)]) {
    const onlyOwned = !seenWhole(controller).some((other) => kindId(other) === kindId(kind));
    views.set(
      kindId(kind),
      cache.view(
        kind,
        reachOf(controller, scope),
        whole.has(kindId(kind)) ? [] : ours,
        onlyOwned ? share?.child : undefined,
      ),
    );
  }
  return {
    ...services,
    controller,
    manager,
    finalizer: finalizerOf(operator, controller),
    log: log.child({ controller: controller.name }),
    client: cache.client.derive({ fieldManager: manager }),
    primary: cache.view(
      controller.kind,
      scope,
      whole.has(kindId(controller.kind)) ? [] : controller.selector,
      share?.primary,
    ),
    views,
    projections: new Map(
      controller.reads.flatMap((kind) => (kind.fields ? [[kindId(kind), new Projection(kind.fields)]] : [])),
    ),
    subscriptions: new Subscriptions(),
  };
}
