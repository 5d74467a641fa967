// What "setpoint/lifecycle" exports of sources, catalogs and the resolver.
export {
  type Choice,
  type Obstacle,
  type PackageRequest,
  type Resolution,
  type Surroundings,
  Unsatisfiable,
} from "../resolve/request.ts";
export { resolve } from "../resolve/resolve.ts";
export { type FetchedBundle, fetchBundle } from "../sources/bundles.ts";
export type { Source, SourceOptions } from "../sources/source.ts";
export { type RemoteSource, remoteSource } from "../sources/untrusted.ts";
export { type CatalogOptions, loadCatalog } from "./load.ts";
export { bundleCount, type CatalogEntry, type LoadedCatalog, problemText, type Release } from "./model.ts";
