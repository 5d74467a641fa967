// What the package's root entry re-exports from this folder.
export type { ReplicaOptions } from "./options.ts";
