import { Cache } from "../../cache/cache.ts";
import type { Index } from "../../cache/store.ts";
import { View } from "../../cache/view.ts";
import type { Client } from "../../client/api.ts";
import type { Wiring } from "../../runtime/wiring.ts";
import type { Kind } from "../../schema/kind.ts";
import type { Stored } from "../../wire/object.ts";
import { type Requirement, satisfies } from "../../wire/selector.ts";
import type { Stage } from "./stage.ts";
import { stagedClient } from "./staged-client.ts";

/** A controller's wiring for one reconcile, which sees the cluster as its own writes would leave it. */
export function stagedWiring(wiring: Wiring, stage: Stage): Wiring {
  return {
    ...wiring,
    client: stagedClient(wiring.client, stage),
    cache: new StagedCache(wiring.cache, stage),
    primary: new StagedView(wiring.primary, stage),
    views: new Map([...wiring.views].map(([id, view]) => [id, new StagedView(view, stage)])),
  };
}

class StagedView extends View {
  readonly #stage: Stage;

  constructor({ kind, informers }: View, stage: Stage) {
    super(kind, informers);
    this.#stage = stage;
  }

  override get isServed(): boolean {
    return super.isServed || this.#stage.willServe(this.kind);
  }

  override get(name: { readonly namespace?: string; readonly name: string }): Stored | undefined {
    const staged = this.#stage.find(this.kind, name);
    return staged ? staged.object : super.get(name);
  }

  override group(index: Index, group: string): Stored[] {
    const belongs = (object: Stored): boolean => index.groupOf(object) === group;
    return this.#stage.overlay(this.kind, super.group(index, group), belongs);
  }

  override select(namespace?: string, selector: readonly Requirement[] = []): Stored[] {
    const belongs = ({ metadata }: Stored): boolean =>
      (namespace ?? metadata.namespace) === metadata.namespace && satisfies(metadata.labels, selector);
    return this.#stage.overlay(this.kind, super.select(namespace, selector), belongs);
  }
}

/** It has no informers, so nothing that one reconcile imagines can reach the real ones. */
class StagedCache extends Cache {
  readonly #real: Cache;
  readonly #stage: Stage;

  constructor(real: Cache, stage: Stage) {
    super(real.client);
    this.#real = real;
    this.#stage = stage;
  }

  override async whole(kind: Kind, cached: Stored, client: Client): Promise<Stored | undefined> {
    const staged = this.#stage.find(kind, cached.metadata);
    return staged ? staged.object : this.#real.whole(kind, cached, client);
  }
}
