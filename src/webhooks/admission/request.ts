import { isRecord, type ObjectMeta, type Stored, type UnknownObject } from "../../wire/object.ts";
import { BadRequest, requestIn } from "../review.ts";
import type { AdmissionContext, Operation } from "./context.ts";
import type { Webhook } from "./declare.ts";

export const ADMISSION_REVIEW = { apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview" };
const MAX_DEPTH = 200;

type Subject = UnknownObject & { readonly metadata: ObjectMeta };

/** An AdmissionReview's request, checked. */
export interface AdmissionRequest
  extends Pick<AdmissionContext, "operation" | "subresource" | "old" | "user" | "dryRun"> {
  readonly uid: string;
  /** Absent for a cluster-scoped kind. */
  readonly namespace: string | undefined;
  /** On a delete, the stored object. */
  readonly object: Subject;
}

export function admissionRequest(body: unknown, { kind, operations }: Webhook): AdmissionRequest {
  const request = requestIn(body, ADMISSION_REVIEW);
  const operation: Operation | undefined = operations.find(
    (each) => each.toUpperCase() === request.operation,
  );
  if (!operation) throw new BadRequest(`request.operation must be ${operations.join(" or ").toUpperCase()}.`);
  if (isDeeperThan(request, MAX_DEPTH)) throw new BadRequest(`It is nested more than ${MAX_DEPTH} deep.`);
  const subject = (field: "object" | "oldObject"): Subject => {
    const value = request[field];
    const fits = isRecord(value) && value.apiVersion === kind.apiVersion && value.kind === kind.kind;
    if (fits && isRecord(value.metadata)) return value as Subject;
    throw new BadRequest(`request.${field} must be a ${kind.kind} of ${kind.apiVersion}.`);
  };
  const text = (value: unknown): string | undefined => (typeof value === "string" && value) || undefined;
  const namespace = kind.namespaced ? text(request.namespace) : undefined;
  if (kind.namespaced && !namespace) throw new BadRequest("request.namespace is missing.");
  const { username, uid, groups, extra } = isRecord(request.userInfo) ? request.userInfo : ({} as never);
  return {
    uid: request.uid,
    operation,
    namespace,
    subresource: text(request.subResource),
    object: subject(operation === "delete" ? "oldObject" : "object"),
    old: operation === "create" ? undefined : (subject("oldObject") as Stored),
    dryRun: request.dryRun === true,
    user: {
      username: text(username) ?? "",
      uid: text(uid),
      groups: Array.isArray(groups) ? groups : [],
      extra: isRecord(extra) ? (extra as Record<string, string[]>) : {},
    },
  };
}

function isDeeperThan(value: unknown, limit: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return limit === 0 || Object.values(value).some((item) => isDeeperThan(item, limit - 1));
}
