import { isApiError } from "setpoint/client";
import { PersistentVolumeClaim, Pod } from "setpoint/kinds";
import type { Ledger as Stored } from "setpoint/stateful";
import { requestBackup, upgradeBackupName } from "../backup/schedule.ts";
import { primaryOf } from "../decide/facts.ts";
import type { Act } from "../decide/state.ts";
import { PostgresCluster } from "../kinds/cluster.ts";
import { type Entry, type Ledger, majorOf } from "../ledger.ts";
import { CLASS_ANNOTATION, labelsOf, ROLE_LABEL, SET_ASIDE_LABEL, SWITCH_ANNOTATION } from "../names.ts";
import { type Ctx, dataOptions } from "./context.ts";
import { instancePod } from "./instance-pod.ts";
import { named, type Sight } from "./observe.ts";
import { taskName, upgradePod } from "./task-pods.ts";
import { claimSpecOf } from "./volumes.ts";

interface Means extends Sight {
  readonly cluster: PostgresCluster;
  readonly ledger: Stored<Ledger>;
  readonly ctx: Ctx;
}

/** Carries out one act. A refusal, as by a quota, is tried again each second: a backoff would delay a failover too. */
export async function perform(act: Act, means: Means): Promise<string | undefined> {
  await (act.do === "record" ? means.ledger.write(act.ledger) : means.ledger.confirm());
  try {
    await change(act, means);
    return undefined;
  } catch (error) {
    if (isApiError(error, 403, 404, 409, 422)) return error.message;
    throw error;
  }
}

/** Each names the very object that was observed. */
async function change(act: Act, means: Means): Promise<unknown> {
  const { cluster, state, ctx } = means;
  const name = "member" in act ? act.member : taskName(state.name, "upgrade");
  const [pod, claim] = [named(means.pods, name), named(means.claims, name)];
  switch (act.do) {
    case "start":
      if (!claim) {
        const annotations = { [CLASS_ANNOTATION]: cluster.spec.storage.className ?? "" };
        const metadata = { name, labels: labelsOf(state.name, "instance"), annotations };
        await ctx.create(
          PersistentVolumeClaim,
          { metadata, spec: claimSpecOf(cluster, means) },
          dataOptions(cluster),
        );
      }
      return ctx.create(
        Pod,
        instancePod(state.name, state.members.find((each) => each.name === name) as Entry),
      );
    case "stop":
    case "endUpgrade":
      return pod && ctx.delete(Pod, pod);
    case "route":
      return ctx.client.patch(Pod, name, {
        metadata: { uid: pod?.metadata.uid, labels: { [ROLE_LABEL]: act.role } },
      });
    case "deleteVolume":
      return claim && ctx.delete(PersistentVolumeClaim, claim);
    case "setAside": {
      const metadata = { uid: claim?.metadata.uid, labels: { [SET_ASIDE_LABEL]: "true" } };
      return claim && ctx.client.patch(PersistentVolumeClaim, name, { metadata });
    }
    case "forgetSwitch":
      return ctx.client.patch(PostgresCluster, state.name, {
        metadata: { uid: cluster.metadata.uid, annotations: { [SWITCH_ANNOTATION]: null } },
      });
    case "backUpForUpgrade":
      return requestBackup(state.name, upgradeBackupName(state.name, state.ledger.upgrade?.since ?? 0), ctx);
    case "startUpgrade":
      return startUpgrade(means);
    default:
      return undefined;
  }
}

async function startUpgrade({ state, ctx }: Means): Promise<void> {
  const { upgrade, major, systemID = "", locale } = state.ledger;
  if (!upgrade) return;
  const { stage, since, launch, parameters } = upgrade;
  const primary = primaryOf(state);
  const input = {
    rehearsal: stage === "preparing",
    from: { major, systemID, parameters: primary.parameters },
    to: { major: majorOf(launch.version), parameters },
    locale,
  };
  const from = { name: primary.name, image: primary.launch.image, node: primary.node };
  await ctx.create(Pod, upgradePod({ cluster: state.name, launch, mark: `${stage} ${since}` }, input, from));
}
