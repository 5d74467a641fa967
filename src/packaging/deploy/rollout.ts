import type { Client } from "../../client/api.ts";
import { Deployment, Event, Pod, ReplicaSet } from "../../kinds/index.ts";
import { readiness } from "../../runtime/readiness.ts";
import type { ObjectOf } from "../../schema/kind.ts";
import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import { outwait, type Patience } from "./patience.ts";

type StoredPod = ObjectOf<typeof Pod>;

/** The kubelet has tried, and waiting longer is unlikely to help. */
const STUCK = [
  "ImagePullBackOff",
  "ErrImageNeverPull",
  "InvalidImageName",
  "CreateContainerConfigError",
  "CreateContainerError",
];
const REVISION = "deployment.kubernetes.io/revision";
const LOG_LINES = 15;

/** Waits until only the Deployment's newest Pods run, all ready. On failure it reports a Pod's last log lines. */
export async function untilRolledOut(client: Client, name: string, patience: Patience): Promise<void> {
  let look: Awaited<ReturnType<typeof lookAt>> | undefined;
  const pending = await outwait(patience, async () => {
    look = await lookAt(client, name);
    return look.failed ? undefined : look.pending;
  });
  if (!look || (!pending && !look.failed)) return;
  const pod = look.newest.find(isStuck) ?? look.newest.find((each) => readiness(each).state !== "ready");
  const lines = pod ? await lastLines(client, pod) : [];
  if (lines.length > 0) patience.progress(`The last log lines of ${pod?.metadata.name}:`);
  for (const line of lines) patience.progress(`  ${line}`);
  const verdict = look.failed ? "failed" : `did not finish in ${patience.timeout / 1000} s`;
  const cause = pod ? `Pod ${pod.metadata.name}: ${await reasonOf(client, pod)}` : look.pending;
  const remedy =
    look.older > 0
      ? "The replicas from before go on running"
      : 'Mend that and deploy again, or use "--remove"';
  throw new SetpointError(`The rollout ${verdict}. ${cause?.replace(/\.$/, "")}. ${remedy}.`);
}

async function lookAt(
  client: Client,
  name: string,
): Promise<{ pending: string | undefined; failed: boolean; newest: StoredPod[]; older: number }> {
  const deployment = await client.get(Deployment, name);
  const { metadata, spec, status } = deployment;
  const labels = spec?.selector.matchLabels;
  const [sets, pods] = await Promise.all([client.list(ReplicaSet, { labels }), client.list(Pod, { labels })]);
  const owned = (each: { metadata: StoredPod["metadata"] }, uid: string | undefined): boolean =>
    each.metadata.ownerReferences?.some((owner) => owner.uid === uid) ?? false;
  const ours = sets.items.filter((set) => owned(set, metadata.uid));
  const seen = status?.observedGeneration === metadata.generation;
  const set = ours.find(
    (each) => seen && each.metadata.annotations?.[REVISION] === metadata.annotations?.[REVISION],
  );
  const newest = pods.items.filter(
    (pod) => set && owned(pod, set.metadata.uid) && !pod.metadata.deletionTimestamp,
  );
  const older = pods.items.filter((pod) =>
    ours.some((each) => each !== set && owned(pod, each.metadata.uid)),
  ).length;
  const refusal = set?.status?.conditions?.find(
    (each) => each.type === "ReplicaFailure" && each.status === "True",
  );
  const ready = newest.filter((pod) => readiness(pod).state === "ready").length;
  const wanted = spec?.replicas ?? 1;
  let pending = ready < wanted || !seen ? `${ready} of ${wanted} new replicas are ready` : undefined;
  if (older > 0) pending ??= `${older} older replicas are stopping`;
  return { pending: refusal?.message ?? pending, failed: newest.some(isStuck), newest, older };
}

function isStuck({ status }: StoredPod): boolean {
  return (status?.containerStatuses ?? []).some(
    ({ state, ready, restartCount }) =>
      STUCK.includes(state?.waiting?.reason ?? "") || (!ready && restartCount > 0 && !state?.running),
  );
}

async function reasonOf(client: Client, { metadata, status }: StoredPod): Promise<string> {
  const { state, lastState } = status?.containerStatuses?.[0] ?? {};
  const ended = state?.terminated ?? lastState?.terminated;
  if (ended) return `it ended with exit code ${ended.exitCode} (${ended.reason})`;
  if (state?.waiting?.message) return oneLine(`${state.waiting.reason}: ${state.waiting.message}`, 600);
  const fields = `involvedObject.uid=${metadata.uid},type=Warning`;
  const warnings = await client.list(Event, { fields }).then(
    ({ items }) => items,
    () => [],
  );
  const { reason, message } =
    warnings.at(-1) ?? status?.conditions?.find((each) => each.status === "False") ?? {};
  return oneLine([reason, message].filter(Boolean).join(": ") || "no node has taken it", 600);
}

async function lastLines(client: Client, { metadata: { name } }: StoredPod): Promise<string[]> {
  const read = (previous: boolean): Promise<string> =>
    client.logs(name, { previous, tailLines: LOG_LINES, limitBytes: 65_536 }).catch(() => "");
  return ((await read(false)) || (await read(true))).split("\n").filter(Boolean);
}
