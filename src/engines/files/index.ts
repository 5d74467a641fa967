// What the engines share for reading a project.
export { goDuration, labelSelector, WATCH_KEYS } from "./keys.ts";
export {
  apiVersionOf,
  distinctKinds,
  type EngineKind,
  type EngineObject,
  type KindReference,
} from "./kinds.ts";
export { type Engine, openProject, type Project, type Scaffold, type ScaffoldOptions } from "./project.ts";
export type { EngineResourceOptions } from "./resource.ts";
export { kindReference, type Settings } from "./settings.ts";
export { readSource, readSources, readText, type Source, shownFile, sourceOf } from "./source.ts";
