// "setpoint/kinds": each stable built-in kind as a value and a type, and the types of their parts.
export type { Condition, ObjectMeta, OwnerReference } from "../wire/object.ts";
export * from "./generated/index.ts";
