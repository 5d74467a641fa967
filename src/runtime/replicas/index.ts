// What the package's root entry re-exports from this folder.
export { type ElectionOptions, type Leadership, whileLeader } from "./election.ts";
export type { ReplicaOptions } from "./options.ts";
