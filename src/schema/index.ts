// What the package's root entry re-exports from this layer.
export * as field from "./field.ts";
export {
  type Definition,
  fallback,
  type InputOf,
  type Kind,
  kind,
  type ObjectOf,
  optional,
  type Writable,
} from "./kind.ts";
export type { CelRule } from "./node.ts";
export { type Only, only } from "./only.ts";
export type { Column, ScalePaths } from "./presentation.ts";
export {
  type Conversion,
  type CustomInput,
  type CustomObject,
  type Previous,
  type Resource,
  type ResourceOptions,
  resource,
  type StandardStatus,
} from "./resource.ts";
