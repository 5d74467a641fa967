import { SetpointError } from "../../wire/errors.ts";
import type { Api, CatalogEntry, CatalogIndex, Release } from "../catalog/model.ts";

/** The package that someone wants. */
export interface PackageRequest {
  readonly package: string;
  /** Without one, the default channel; with a `version`, any channel. */
  readonly channel?: string | undefined;
  /** A version or a range: `1.2.3`, `1.2`, `^1.2`, `>=1.2, <2`. */
  readonly version?: string | undefined;
  /** The only catalog to take the package from. Its dependencies may come from any. */
  readonly catalog?: string | undefined;
  /** The release to upgrade from. */
  readonly current?: Release | undefined;
  /** Lets `current` give way to any version, even a lower one, whatever the channel's edges say. */
  readonly ignoreEdges?: boolean | undefined;
}

/** What there is to choose from, and what the choice must live with. */
export interface Surroundings<C extends CatalogIndex = CatalogIndex> {
  readonly catalogs: readonly C[];
  /** The other installed releases. They are never changed. */
  readonly installed?: readonly Release[] | undefined;
  /** Without it, minKubeVersion is not checked. */
  readonly kubeVersion?: string | undefined;
  /** APIs that the cluster has by other means, such as a Helm chart. They meet dependencies on them. */
  readonly servedApis?: readonly Api[] | undefined;
  /** Rules a bundle out, with a reason that follows its name ("was rolled back") and a remedy. */
  readonly veto?: ((entry: CatalogEntry) => Obstacle | undefined) | undefined;
}

/** Why a version cannot be chosen, and what would allow it. */
export interface Obstacle {
  readonly reason: string;
  readonly remedy: string;
}

/** A bundle, and where it was found. */
export interface Choice<C extends CatalogIndex = CatalogIndex> {
  readonly entry: CatalogEntry;
  readonly catalog: C;
  readonly channel: string;
}

/** What to install, and in which order. */
export interface Resolution<C extends CatalogIndex = CatalogIndex> {
  /** The bundles of the package to install, one after the other. None if `current` is the best. */
  readonly path: readonly Choice<C>[];
  /** What the first of `path` needs and is not installed, each after what it needs itself. */
  readonly dependencies: readonly Choice<C>[];
  /** The deprecations of what is chosen or stays, as sentences. */
  readonly deprecations: readonly string[];
  /** Why a newer version was passed over, as a sentence. */
  readonly heldBack?: string | undefined;
}

/** No choice of bundles meets the request. The message is one sentence, with a remedy. */
export class Unsatisfiable extends SetpointError {}
