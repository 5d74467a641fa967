import { conditionOf, type Stored } from "setpoint";
import { Node, type PersistentVolumeClaim, Pod } from "setpoint/kinds";
import { holdClaims, podAgent, runsOrProblem } from "setpoint/stateful";
import { viewOfBackup } from "../backup/view.ts";
import { isForeign } from "../decide/facts.ts";
import { wantedQuota } from "../decide/space.ts";
import type { Member, State } from "../decide/state.ts";
import { Gateway } from "../gateway.ts";
import { EtcdBackup } from "../kinds/backup.ts";
import type { EtcdCluster } from "../kinds/cluster.ts";
import type { Entry, Ledger, Settings } from "../ledger.ts";
import { memberHost, PORTS } from "../names.ts";
import { askLeader, askMember } from "./ask.ts";
import { type Ctx, dataOptions } from "./context.ts";
import type { Tls } from "./surroundings.ts";
import { viewOfClaim, viewOfPod } from "./views.ts";

/** The state for the rules, and the very objects and connections that it was read from, for the acts. */
export interface Sight {
  readonly state: State;
  readonly pods: readonly Stored<Pod>[];
  readonly claims: readonly Stored<PersistentVolumeClaim>[];
  readonly backups: readonly EtcdBackup[];
  readonly gateways: ReadonlyMap<string, Gateway>;
}

const OFFICIAL_IMAGE = "gcr.io/etcd-development/etcd";

export async function observe(cluster: EtcdCluster, ledger: Ledger, tls: Tls, ctx: Ctx): Promise<Sight> {
  const { metadata: place, spec } = cluster;
  const now = Date.now();
  const [pods, backups] = [await ctx.children(Pod), await ctx.list(EtcdBackup)];
  const expected = ledger.members.map(({ name, id }) => ({ name, served: id !== undefined }));
  const claims = await holdClaims(ctx, expected, dataOptions(cluster));
  const gateways = new Map<string, Gateway>();

  const see = async (entry: Entry): Promise<Member> => {
    const { name, phase } = entry;
    const [pod, claim] = [pods, claims].map((all) => all.find(({ metadata }) => metadata.name === name)) as [
      Stored<Pod>?,
      Stored<PersistentVolumeClaim>?,
    ];
    const view = pod && viewOfPod(pod);
    const node = view?.node ?? entry.node;
    const nodeLost = node !== undefined && !view?.ready && !(await isUp(node, ctx));
    const member = { ...entry, pod: view, claim: claim && viewOfClaim(claim, pod, now), nodeLost };
    if (!pod?.status?.podIP || view?.launch?.mode === "seed" || phase === "removed" || phase === "setAside")
      return member;
    const servername = memberHost(place, name);
    const gateway = new Gateway(podAgent(ctx, pod, PORTS.client, { ...tls.client, servername }), servername);
    gateways.set(name, gateway);
    const answer = await askMember(gateway);
    return { ...member, ...answer, nodeLost: nodeLost && !answer.report };
  };
  const members = await Promise.all(ledger.members.map(see));

  const { name = "", report } =
    members.find(
      (each) => each.report?.isLeader && each.report.latency !== undefined && !isForeign({ ledger }, each),
    ) ?? {};
  const leader = gateways.get(name);
  const group = leader && report && (await askLeader(leader, name, place, report).catch(() => undefined));
  const state: State = {
    now,
    watchingSince: performance.timeOrigin,
    place,
    spec,
    wanted: settingsOf(cluster, ledger, tls),
    ledger,
    members,
    group,
    backups: backups.map((backup) => viewOfBackup(backup, place.name, ledger.lineage)),
    scheduleProblem: runsOrProblem(now, cluster.spec.backup).problem,
  };
  return { state, pods, claims, backups, gateways };
}

function settingsOf({ spec }: EtcdCluster, ledger: Ledger, { trust }: Tls): Settings {
  return {
    version: spec.version,
    image: spec.image ?? `${OFFICIAL_IMAGE}:v${spec.version}`,
    options: Object.fromEntries(Object.entries(spec.options).map(([flag, value]) => [flag, String(value)])),
    quota: wantedQuota({ spec, ledger }),
    history: spec.autopilot.history,
    resources: spec.resources ?? { requests: { cpu: "50m", memory: "128Mi" } },
    pod: spec.pod ?? {},
    trust,
  };
}

async function isUp(name: string, ctx: Ctx): Promise<boolean> {
  return conditionOf(await ctx.get(Node, name), "Ready")?.status === "True";
}
