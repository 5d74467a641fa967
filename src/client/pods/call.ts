import { kind } from "../../schema/kind.ts";
import type { Call, CallOptions } from "../api.ts";
import type { Query } from "../paths.ts";
import { callFor } from "../requests.ts";
import type { Scope } from "../scope.ts";

const Pod = kind({ apiVersion: "v1", kind: "Pod", plural: "pods", namespaced: true });

export function podCall(
  scope: Scope,
  name: string,
  subresource: string,
  { namespace }: CallOptions,
  query: Query,
): Call {
  return callFor(scope, { verb: "get", kind: Pod, name, options: { namespace, subresource }, query });
}
