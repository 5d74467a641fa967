import { Queue } from "./operator.ts";

export default {
  invariants: {
    majority: ({ list }) => list(Queue).every(({ spec, status }) => 2 * status?.quorum > spec.members),
  },
};
