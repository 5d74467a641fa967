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

/** Carries out one act. It resolves to etcd's reason if etcd refused or did not answer. */
export async function perform(act: Act, means: Means): Promise<string | undefined> {
  const { cluster, state, sight, ledger, ctx } = means;
  if (act.do === "record") return void (await ledger.write(act.ledger));
  // A decision that was made on a stale ledger could start a second cluster.
  await ledger.confirm();

  const name = "member" in act ? act.member : undefined;
  const pod = sight.pods.find(({ metadata }) => metadata.name === name);
  const claim = sight.claims.find(({ metadata }) => metadata.name === name);
  const call = (
    path: string,
    body: object,
    timeout = QUICK,
    member = state.group?.leader,
  ): Promise<string | undefined> =>
    ctx
      .effect(`${path} ${JSON.stringify(body)} on ${member}`, () =>
        sight.gateways.get(member ?? "")?.call(path, body, timeout),
      )
      .then(
        () => undefined,
        (error: Error) => error.message,
      );

  switch (act.do) {
    case "start":
      return void (await start(act.member, act.launch, means));
    case "stop":
      return void (pod && (await ctx.delete(Pod, pod)));
    case "route": {
      const labels = { [ROLE_LABEL]: act.inService ? "voter" : "pending" };
      return void (await ctx.client.patch(Pod, act.member, { metadata: { uid: pod?.metadata.uid, labels } }));
    }
    case "deleteVolume":
      return void (claim && (await ctx.delete(PersistentVolumeClaim, claim)));
    case "setAside": {
      const metadata = { labels: { [SET_ASIDE_LABEL]: "true" } };
      return void (claim && (await ctx.client.patch(PersistentVolumeClaim, act.member, { metadata })));
    }
    case "snapshot":
      return void (await requestBackup(
        cluster,
        act.name,
        { series: "upgrade", keep: cluster.spec.upgradeSnapshots },
        ctx,
      ));
    case "addLearner":
      return call("cluster/member/add", { peerURLs: [peerUrl(state.place, act.member)], isLearner: true });
    case "promote":
    case "remove":
      return call(`cluster/member/${act.do}`, { ID: act.id });
    case "moveLeader":
      return call("maintenance/transfer-leadership", { targetID: act.id });
    case "compact":
      return call("kv/compaction", { revision: act.revision, physical: true }, SLOW);
    case "defragment":
      return call("maintenance/defragment", {}, SLOW, act.member);
    case "disarm":
      return call("maintenance/alarm", { action: "DEACTIVATE", memberID: act.id, alarm: "NOSPACE" });
    case "downgrade":
      return call("maintenance/downgrade", { action: act.action, version: act.version });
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
  await ctx.create(Pod, memberPod({ cluster, lineage: state.ledger.lineage, member, launch }));
}
