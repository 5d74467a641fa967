import type { Change } from "../cache/mirror.ts";
import { keyOf } from "../cache/store.ts";
import type { Kind } from "../schema/kind.ts";
import type { Stored } from "../wire/object.ts";
import { parentKeyOf } from "./children/marks.ts";
import { kindId, type Wiring } from "./wiring.ts";

/** Where a controller's changes go. */
export interface Destination {
  /** The object under this key has a reason to be reconciled. */
  wake(key: string, change: Change): void;
  /** A child has left a cache that shows only labelled objects. */
  departed(key: string, kind: Kind, child: Stored): void;
  /** The server has begun or ceased to serve an optional kind. */
  servingChanged(kind: Kind): void;
}

/** Sends each change to the objects that it concerns: itself, its parent, and whoever read it. */
export function route(wiring: Wiring, destination: Destination): void {
  const { controller, primary, views, subscriptions } = wiring;
  const owned = new Set(controller.owns.map(kindId));
  const primaryId = kindId(controller.kind);
  const isSelf = (id: string, key: string, { object }: Change): boolean =>
    id === primaryId && key === keyOf(object.metadata);

  primary.listen((change) => destination.wake(keyOf(change.object.metadata), change));
  for (const [id, view] of views) {
    const filtered = view.informers.some(({ coverage }) => coverage.selector.length > 0);
    const projection = wiring.projections.get(id);
    const shows = projection?.shows.bind(projection);
    view.listenToServing(() => destination.servingChanged(view.kind));
    view.listen((change) => {
      const { type, object, previous } = change;
      const keys = subscriptions.readersOf(view.kind, change, shows);
      for (const state of owned.has(id) ? [object, previous] : []) {
        const parent = state && parentKeyOf(state, controller.kind, wiring.manager);
        if (parent === undefined) continue;
        keys.add(parent);
        // A child that we deleted was hidden from the cache before its event came.
        if (filtered && type === "deleted" && state === object && previous)
          destination.departed(parent, view.kind, object);
      }
      for (const key of keys) if (!isSelf(id, key, change)) destination.wake(key, change);
    });
  }
}
