import { PersistentVolumeClaim, Pod } from "setpoint/kinds";
import { quantityOf, type Ledger as Stored } from "setpoint/stateful";
import { requestBackup } from "../backup/schedule.ts";
import { wantedVolume } from "../decide/space.ts";
import type { Act, Launch, State } from "../decide/state.ts";
import type { EtcdCluster } from "../kinds/cluster.ts";
import type { Entry, Ledger } from "../ledger.ts";
import { labelsOf, peerUrl, ROLE_LABEL, SET_ASIDE_LABEL } from "../names.ts";
import { type Ctx, dataOptions } from "./context.ts";
import { memberPod } from "./member-pod.ts";
import type { Sight } from "./observe.ts";

interface Means {
  readonly cluster: EtcdCluster;
  readonly state: State;
  readonly sight: Sight;
  readonly ledger: Stored<Ledger>;
  readonly ctx: Ctx;
}

const QUICK = 10_000;
const SLOW = 12 * 60_000;

interface Request {
  readonly path: string;
  readonly body: object;
  readonly timeout?: number;
  /** By default the leader. */
  readonly member?: string;
}

/** Carries out one act. It resolves to etcd's reason if etcd refused or did not answer. */
export async function perform(act: Act, means: Means): Promise<string | undefined> {
  const { state, sight, ledger, ctx } = means;
  // A decision that was made on a stale ledger could start a second cluster.
  await (act.do === "record" ? ledger.write(act.ledger) : ledger.confirm());
  const request = requestFor(act, state);
  if (!request) return change(act, means).then(() => undefined);
  const { path, body, timeout = QUICK, member = state.group?.leader ?? "" } = request;
  const send = (): Promise<unknown> | undefined => sight.gateways.get(member)?.call(path, body, timeout);
  try {
    await ctx.effect(`${path} ${JSON.stringify(body)} on ${member}`, send);
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

function requestFor(act: Act, { place }: State): Request | undefined {
  switch (act.do) {
    case "addLearner":
      return {
        path: "cluster/member/add",
        body: { peerURLs: [peerUrl(place, act.member)], isLearner: true },
      };
    case "promote":
    case "remove":
      return { path: `cluster/member/${act.do}`, body: { ID: act.id } };
    case "moveLeader":
      return { path: "maintenance/transfer-leadership", body: { targetID: act.id } };
    case "compact":
      return { path: "kv/compaction", body: { revision: act.revision, physical: true }, timeout: SLOW };
    case "defragment":
      return { path: "maintenance/defragment", body: {}, timeout: SLOW, member: act.member };
    case "disarm":
      return {
        path: "maintenance/alarm",
        body: { action: "DEACTIVATE", memberID: act.id, alarm: "NOSPACE" },
      };
    case "downgrade":
      return { path: "maintenance/downgrade", body: { action: act.action, version: act.version } };
    default:
      return undefined;
  }
}

/** The acts on Kubernetes. Each names the very object that was observed. */
async function change(act: Act, means: Means): Promise<unknown> {
  const { cluster, sight, ctx } = means;
  const name = "member" in act ? act.member : "";
  const pod = sight.pods.find(({ metadata }) => metadata.name === name);
  const claim = sight.claims.find(({ metadata }) => metadata.name === name);
  switch (act.do) {
    case "start":
      return start(name, act.launch, means);
    case "stop":
      return pod && ctx.delete(Pod, pod);
    case "route": {
      const labels = { [ROLE_LABEL]: act.inService ? "voter" : "pending" };
      return ctx.client.patch(Pod, name, { metadata: { uid: pod?.metadata.uid, labels } });
    }
    case "deleteVolume":
      return claim && ctx.delete(PersistentVolumeClaim, claim);
    case "setAside": {
      const metadata = { uid: claim?.metadata.uid, labels: { [SET_ASIDE_LABEL]: "true" } };
      return claim && ctx.client.patch(PersistentVolumeClaim, name, { metadata });
    }
    case "snapshot":
      return requestBackup(cluster, act.name, { series: "upgrade", keep: cluster.spec.upgradeBackups }, ctx);
    default:
      return undefined;
  }
}

async function start(name: string, launch: Launch, { cluster, state, sight, ctx }: Means): Promise<void> {
  const member = state.members.find((each) => each.name === name) as Entry;
  if (!sight.claims.some(({ metadata }) => metadata.name === name)) {
    const spec = {
      accessModes: ["ReadWriteOnce" as const],
      storageClassName: cluster.spec.storage.className,
      resources: { requests: { storage: quantityOf(wantedVolume(state)) } },
    };
    const metadata = { name, labels: labelsOf(cluster.metadata.name, "member") };
    await ctx.create(PersistentVolumeClaim, { metadata, spec }, dataOptions(cluster));
  }
  await ctx.create(Pod, memberPod({ cluster, ledger: state.ledger, member, launch }));
}
