import type { Client } from "../../client/api.ts";
import { ConnectionError, isApiError } from "../../client/errors.ts";
import { Namespace } from "../../kinds/index.ts";
import { advance, begin, conclude, type Progress } from "../../lifecycle/install/advance.ts";
import { needsApproval, type Proposal, type Settings } from "../../lifecycle/install/plan/plan.ts";
import { type Candidate, propose } from "../../lifecycle/install/plan/propose.ts";
import { activeRevision, type InstallRecord } from "../../lifecycle/install/record/record.ts";
import { readRecord } from "../../lifecycle/install/record/store.ts";
import { dependencyTargets, type Situation, situationOf } from "../../lifecycle/install/situation.ts";
import { installModes } from "../../packaging/olm/modes.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { digest } from "../../wire/names.ts";
import { sameJson } from "../../wire/object.ts";
import { pause } from "../../wire/time.ts";
import { print, say } from "../terminal.ts";
import type { Chooser, Chosen } from "./choose.ts";
import { type ChangeFlags, settingsOf, timeoutOf, timingOf } from "./flags.ts";
import { review } from "./show.ts";

export async function ensureNamespace(client: Client, name: string): Promise<void> {
  try {
    if (!(await client.find(Namespace, name))) await client.create(Namespace, { metadata: { name } });
  } catch (error) {
    if (!isApiError(error, 409)) throw error;
  }
}

/** Closes a change that an earlier command left, if it has become healthy since. */
export async function caughtUp(
  client: Client,
  given: InstallRecord,
  flags: ChangeFlags,
): Promise<InstallRecord> {
  return flags.dryRun ? given : conclude(client, given);
}

/** Plans a change and those of its dependencies, and carries them out from this process. Resolves to the record. */
export async function changeDirectly(
  client: Client,
  situation: Situation,
  { candidate, dependencies }: Chosen & { readonly candidate: Candidate },
  chooser: Chooser,
  flags: ChangeFlags,
): Promise<InstallRecord> {
  const { record } = situation;
  const { namespace } = record;
  const settings = settingsOf(flags, activeRevision(record)?.env);
  const proposal = await propose(client, situation, candidate, settings);
  const steps: [InstallRecord, Proposal][] = [];
  for (const choice of dependencies) {
    const own = await readRecord(client, { namespace, package: choice.entry.package });
    if (own.current)
      throw new SetpointError(
        `${record.package} needs ${own.package}, which is installed in ${namespace} but watches other namespaces: widen it with "setpoint upgrade ${own.package} --watch-namespace".`,
      );
    const watchNamespaces = dependencyTargets(choice.entry, namespace, proposal.revision.targets);
    const theirs: Settings = {
      watchNamespaces,
      audit: settings.audit,
      adopt: settings.adopt,
      acceptedCrdChanges: settings.acceptedCrdChanges,
    };
    steps.push([
      own,
      await propose(client, await situationOf(client, own), await chooser.fetch(choice), theirs),
    ]);
  }
  steps.push([record, proposal]);

  const { plan, revision } = proposal;
  const isSame =
    dependencies.length === 0 &&
    plan.objects.length === 0 &&
    revision.bundle === activeRevision(record)?.bundle;
  // The user has named again the very bundle that was agreed to, so what is missing of it is nothing new.
  const isAsked =
    settings.watchNamespaces ??
    (installModes(candidate.bundle).includes("AllNamespaces") || sameJson(revision.targets, [namespace]));
  const isAgreed = isSame && isAsked && !candidate.isStored && !(record.pending && record.current);
  const gains = !isAgreed && needsApproval(plan, "NewPermissions");
  if (isSame && !gains && !record.pending && plan.blockers.length === 0 && !flags.dryRun)
    return repair(client, record);
  const plans = steps.map(([site, each]) => ({ package: site.package, namespace, ...each.plan }));
  const id = dependencies.length > 0 ? digest(plans.map((each) => each.id).join(), 16) : plan.id;
  const bringsMore = plan.from !== undefined && dependencies.length > 0;
  // An interrupted change is run again with the id that it was begun with, which no longer describes what is left.
  review({ id, plans }, bringsMore || gains, isSame && !gains ? { ...flags, approve: undefined } : flags);
  if (flags.dryRun) return record;

  await ensureNamespace(client, namespace);
  let last = record;
  for (const [own, each] of steps)
    last = await carryOn(client, await begin(client, own, each, timingOf(flags)), flags);
  return last;
}

async function repair(client: Client, record: InstallRecord): Promise<InstallRecord> {
  const { state, message, repaired = [] } = await advance(client, record);
  say(...repaired.map((id) => `Restored ${id}`));
  const title = `${record.package} ${record.current?.release.version}`;
  if (state !== "healthy")
    throw new SetpointError(`${title} is installed in ${record.namespace}, but is not healthy. ${message}.`);
  print(`${title} is already installed in ${record.namespace}.`);
  return record;
}

/** A write of ours whose reply was lost may have ended the change, or begun its rollback. Anything else is a stranger's. */
function requireSameChange({ pending, current }: InstallRecord, now: InstallRecord): InstallRecord {
  const goesOn =
    sameJson(now.current, current) &&
    (sameJson(now.pending?.revision, pending?.revision) || now.pending?.automatic);
  if (!now.removing && (goesOn || (!now.pending && sameJson(now.current, pending?.revision)))) return now;
  throw new SetpointError(
    `Someone else has changed ${now.package} in ${now.namespace} meanwhile: see "setpoint list".`,
  );
}

/** Giving up at a hiccup of the server would leave nobody to roll a broken upgrade back. */
async function patientStep(client: Client, known: InstallRecord, flags: ChangeFlags): Promise<Progress> {
  const deadline = performance.now() + timeoutOf(flags);
  for (let isFirst = true; ; isFirst = false) {
    try {
      return await advance(client, requireSameChange(known, await readRecord(client, known)));
    } catch (error) {
      const passes =
        error instanceof ConnectionError || isApiError(error, 409, 429, 500, 503, 504, "KindNotFound");
      if (!passes || performance.now() > deadline) throw error;
      if (isFirst) say(`Waiting: ${messageOf(error)}`);
      await pause(1000);
    }
  }
}

async function carryOn(client: Client, begun: InstallRecord, flags: ChangeFlags): Promise<InstallRecord> {
  const where = `${begun.package} ${begun.pending?.revision.release.version}`;
  let record = begun;
  let undone = false;
  for (let said = ""; ; await pause(300)) {
    const { state, message, refused, ...progress } = await patientStep(client, record, flags);
    record = progress.record;
    undone ||= record.pending?.automatic === true;
    if (state === "failed" || (refused && !flags.wait))
      throw new SetpointError(
        `${message}. Its objects stay: mend that and run this again, or use "setpoint uninstall".`,
      );
    if (state === "healthy" && undone)
      throw new SetpointError(
        `${record.failures.at(-1)?.message}, and was rolled back to ${record.current?.release.version}.`,
      );
    if (state === "healthy" || (!flags.wait && record.pending?.isSent)) {
      print(`${where} is ${state === "healthy" ? "installed" : "starting"} in ${record.namespace}.`);
      return record;
    }
    if (message !== said) say(`Waiting: ${message}`);
    said = message;
  }
}
