import type { Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { type Deployment, Pod } from "../../../kinds/index.ts";
import { identityOf } from "../../../packaging/olm/render.ts";
import { readiness } from "../../../runtime/readiness.ts";
import type { Condition } from "../../../wire/object.ts";
import { oneLine } from "../../../wire/text.ts";
import type { ObjectRef } from "../record/record.ts";
import { findObject, type Live } from "./objects.ts";

/** What keeps an installation from being healthy. */
export interface Ailment {
  readonly message: string;
  /** Sending the objects again may help. */
  readonly absent?: boolean;
}

/** Looks at the objects of these kinds, in this order, and reports the first that is not well. */
export async function ailmentOf(
  client: Client,
  objects: readonly ObjectRef[],
  kinds: readonly string[],
): Promise<Ailment | undefined> {
  for (const ref of kinds.flatMap((kind) => objects.filter((object) => object.kind === kind))) {
    const live = await findObject(client, ref);
    if (!live) return { message: `${identityOf(ref)} does not exist`, absent: true };
    const problem = await problemOf(client, live);
    if (problem) return { message: `${identityOf(ref)}: ${oneLine(problem, 500).replace(/\.$/, "")}` };
  }
  return undefined;
}

async function problemOf(client: Client, live: Live): Promise<string | undefined> {
  const conditions = (live.status as { conditions?: Condition[] } | undefined)?.conditions;
  const condition = (type: string): Condition | undefined => conditions?.find((each) => each.type === type);
  if (live.kind === "APIService") {
    const { status, message = "it is not available yet" } = condition("Available") ?? {};
    return status === "True" ? undefined : message;
  }
  const { state, message } = readiness(live);
  if (state === "ready") return undefined;
  if (live.kind !== "Deployment") return message;
  return (
    condition("ReplicaFailure")?.message ??
    (await podProblem(client, live as unknown as Deployment)) ??
    message
  );
}

async function podProblem(client: Client, { metadata, spec }: Deployment): Promise<string | undefined> {
  const pods = await client.list(Pod, { namespace: metadata?.namespace, labels: spec?.selector }).then(
    ({ items }) => items,
    (error: unknown) => (isApiError(error, 403) ? [] : Promise.reject(error)),
  );
  for (const { metadata: pod, status } of pods.filter((each) => !each.metadata.deletionTimestamp)) {
    for (const { state, lastState, ready } of [
      ...(status?.initContainerStatuses ?? []),
      ...(status?.containerStatuses ?? []),
    ]) {
      const ended = state?.terminated ?? lastState?.terminated;
      if (!ready && ended?.exitCode) return `the Pod ${pod.name} ended with exit code ${ended.exitCode}`;
      if (state?.waiting?.message)
        return `the Pod ${pod.name} has ${state.waiting.reason}: ${state.waiting.message}`;
    }
  }
  return undefined;
}
