import type { Client } from "../../client/api.ts";
import { ACCOUNT_PREFIX } from "../../lifecycle/install/account.ts";
import { askedRollback } from "../../lifecycle/install/managed.ts";
import { needsApproval } from "../../lifecycle/install/plan/plan.ts";
import { propose, storedCandidate } from "../../lifecycle/install/plan/propose.ts";
import { type InstallRecord, type Site } from "../../lifecycle/install/record/record.ts";
import { readRecord } from "../../lifecycle/install/record/store.ts";
import { situationOf } from "../../lifecycle/install/situation.ts";
import { conditionOf } from "../../wire/conditions.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import { pause } from "../../wire/time.ts";
import { print, say } from "../terminal.ts";
import { type ChangeFlags, timeoutOf } from "./flags.ts";
import { grant, Installation } from "./installation.ts";
import { review } from "./show.ts";

/** The manager will not get past these by itself. */
const FINAL = ["Failed", "RolledBack", "Unsatisfiable", "Duplicate"];

/** Long enough for the manager to try again. */
const GRACE = 30_000;

export interface Following extends ChangeFlags {
  /** The account of the Installation that this very command made, whose first plan is what the user asked for. */
  readonly madeAccount?: string | undefined;
}

export function siteOf({ metadata, spec }: Stored<Installation>): Site {
  return { namespace: metadata.namespace ?? "", package: spec.package };
}

/** Sets fields of the spec whole. It fails if the spec has changed since it was read. */
export async function amend(
  client: Client,
  { metadata }: Stored<Installation>,
  fields: object,
): Promise<void> {
  const steps = Object.entries(fields).map(([key, value]: [string, unknown]) => ({
    op: "add",
    path: `/spec/${key}`,
    value,
  }));
  const unchanged = { op: "test", path: "/metadata/generation", value: metadata.generation };
  if (steps.length > 0)
    await client.patch(Installation, metadata.name, [unchanged, ...steps], { namespace: metadata.namespace });
}

/**
 * Works the waiting plan out again as the user, so that nothing is granted on the manager's word.
 * If it may go ahead, grants the account what it needs and approves it.
 */
export async function decide(
  client: Client,
  installation: Stored<Installation>,
  record: InstallRecord,
  flags: Following,
): Promise<void> {
  const { metadata, spec, status } = installation;
  if (!record.proposed) return;
  const back = askedRollback(record, spec);
  const candidate = {
    ...(await storedCandidate(client, record, back ?? record.proposed)),
    isRollback: !!back,
  };
  const proposal = await propose(client, await situationOf(client, record), candidate, spec);
  const { plan } = proposal;
  // Whoever can write the spec could have approved it there, so rights are granted only on the caller's own word.
  const isOurAccount = spec.serviceAccountName.startsWith(ACCOUNT_PREFIX);
  // An account that someone else gave enough rights gets no more.
  const grants = isOurAccount || !!status?.plan?.blockers.some(({ reason }) => reason === "Forbidden");
  const isOurOwn = spec.serviceAccountName === flags.madeAccount && metadata.generation === 1 && !spec.bundle;
  const waits =
    (grants && !isOurOwn && (plan.from === undefined || !isOurAccount)) ||
    needsApproval(plan, "NewPermissions") ||
    (!back && needsApproval(plan, spec.approval ?? "NewPermissions"));
  review({ id: plan.id, plans: [{ ...siteOf(installation), ...plan }] }, waits, flags);
  if (flags.dryRun) return;
  if (grants) await grant(client, record, spec.serviceAccountName, proposal);
  await amend(client, installation, { approved: plan.id });
}

/**
 * Sees an Installation through the manager's work, and helps where that needs the user's rights or consent.
 * The goal is the newest version that it may have, or only what its spec demands.
 */
export async function follow(
  client: Client,
  namespace: string,
  name: string,
  goal: "newest" | "ready",
  given: Following,
): Promise<void> {
  let flags = given;
  const handled = new Set<string>();
  let [said, deadline] = ["", 0];
  for (; ; await pause(300)) {
    const installation = await client.get(Installation, name, { namespace });
    const { metadata, spec, status } = installation;
    const isSeen = status?.observedGeneration === metadata.generation;
    const [ready, upToDate] = ["Ready", "UpToDate"].map((type) =>
      isSeen ? conditionOf(installation, type) : undefined,
    );
    const isReady = ready?.status === "True";
    const hold = isReady ? upToDate : ready;
    const reason = hold?.reason ?? "";
    if (isReady && (goal === "ready" || reason === "UpToDate" || reason === "HeldBack")) {
      if (upToDate?.status === "False") say(`warning: ${upToDate.message}`);
      else if (goal === "newest" && spec.version)
        say(`Its Installation keeps it to the version ${spec.version}; --version changes that.`);
      return print(
        `${spec.package} ${status?.version} is installed in ${namespace}, under the lifecycle manager.`,
      );
    }
    if (reason === "Changing" && !flags.wait) return print(`${spec.package} is changing in ${namespace}.`);

    const dependency = isSeen ? status?.dependencies?.find((each) => !handled.has(each)) : undefined;
    const turn = isSeen && status?.plan && reason !== "Changing" && `${status.plan.id} ${status.plan.source}`;
    if (dependency) {
      handled.add(dependency);
      await follow(client, namespace, dependency, "ready", { ...flags, wait: true });
      flags = { ...flags, approve: undefined };
    } else if (turn && !handled.has(turn)) {
      handled.add(turn);
      await decide(client, installation, await readRecord(client, siteOf(installation)), flags);
      flags = { ...flags, approve: undefined };
    } else if (FINAL.includes(reason)) throw new SetpointError(hold?.message);

    const message = hold?.message || "the lifecycle manager has not answered";
    if (message !== said || dependency || reason === "Changing")
      deadline = performance.now() + (reason === "CannotPlan" ? 0 : timeoutOf(flags)) + GRACE;
    if (message !== said && hold && !turn) say(`Waiting: ${message}`);
    said = message;
    if (performance.now() > deadline)
      throw new SetpointError(
        `The Installation ${namespace}/${name} got no further (${message}): see its status, and the manager's log.`,
      );
  }
}
