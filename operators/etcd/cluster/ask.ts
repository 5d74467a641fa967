// What etcd itself says. Nothing here writes.
import type { Group, Report } from "../decide/state.ts";
import { type Gateway, Refusal } from "../gateway.ts";
import { type Place, peerUrl } from "../names.ts";

const PATIENCE = 3000;

interface MemberList {
  readonly members: readonly { ID: string; name?: string; peerURLs: string[]; isLearner?: boolean }[];
}

interface AlarmList {
  readonly alarms?: readonly { memberID?: string; alarm: string }[];
}

export async function askMember(gateway: Gateway): Promise<{ report?: Report; silence?: string }> {
  let report: Report | undefined;
  try {
    const { header, downgradeInfo, ...status } = await gateway.status(PATIENCE);
    report = {
      clusterID: header.cluster_id,
      version: status.version,
      isLeader: status.leader === header.member_id,
      revision: header.revision ?? "0",
      applied: status.raftAppliedIndex ?? "0",
      size: Number(status.dbSize ?? 0),
      sizeInUse: Number(status.dbSizeInUse ?? 0),
      alarmed: status.errors !== undefined && status.errors.length > 0,
      storageVersion: status.storageVersion,
      downgradeTo: downgradeInfo?.enabled ? downgradeInfo.targetVersion : undefined,
    };
    if (status.isLearner) return { report };
    if (!status.leader) return { report, silence: "it has no leader" };
    const began = performance.now();
    await gateway.read(PATIENCE);
    return { report: { ...report, latency: performance.now() - began } };
  } catch (error) {
    return { report, silence: silenceOf(error) };
  }
}

/** In words that stay the same from one attempt to the next, since they go into the status. */
function silenceOf(error: unknown): string {
  const { code, message } = error as NodeJS.ErrnoException;
  if (error instanceof Refusal) return message;
  return /CERT|TLS|SSL/.test(code ?? "") ? `TLS fails with ${code}` : "it does not answer";
}

/** The leader has just made a linearizable read, so its list is current, even in 3.4. */
export async function askLeader(
  gateway: Gateway,
  leader: string,
  place: Place,
  { revision, alarmed }: Report,
): Promise<Group> {
  const { members } = await gateway.call<MemberList>("cluster/member/list", {}, PATIENCE);
  const { etcdcluster } = await gateway.call<{ etcdcluster: string }>("version", undefined, PATIENCE);
  const roster = members.map(({ ID, name, peerURLs: [url = ""], isLearner = false }) => {
    // A member that has not started has no name.
    const host = /\/\/([^.]*)/.exec(url)?.[1] ?? "";
    return { id: ID, name: url === peerUrl(place, host) ? host : url, isLearner, hasStarted: Boolean(name) };
  });
  // Until the members have agreed, it is "not_decided" or 3.0.
  const version = /^3\.([4-9]|\d\d+)/.exec(etcdcluster)?.[0];
  // Listing them is a write to the log, so it is done only when there are some.
  const alarms = alarmed ? await alarmsOf(gateway) : [];
  const compacted = alarms.length > 0 ? await isCompacted(gateway, BigInt(revision)) : undefined;
  return { leader, version, roster, alarms, compacted };
}

async function alarmsOf(gateway: Gateway): Promise<Group["alarms"]> {
  const { alarms = [] } = await gateway.call<AlarmList>("maintenance/alarm", { action: "GET" }, PATIENCE);
  return alarms.map(({ memberID = "0", alarm }) => ({ id: memberID, alarm }));
}

async function isCompacted(gateway: Gateway, revision: bigint): Promise<boolean> {
  try {
    await gateway.read(PATIENCE, String(revision - 1n));
    return revision <= 1n;
  } catch (error) {
    if (error instanceof Refusal && error.message.includes("compacted")) return true;
    throw error;
  }
}
