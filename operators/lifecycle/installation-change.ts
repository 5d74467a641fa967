import { milliseconds } from "setpoint";
import type { Client } from "setpoint/client";
import {
  begin,
  type Hold,
  type InstallRecord,
  needsApproval,
  nextFor,
  propose,
  setProposed,
  situationOf,
} from "setpoint/lifecycle";
import { Catalog } from "./catalog.ts";
import type { Shelf } from "./catalog-shelf.ts";
import type { Ctx, Installed } from "./installation-context.ts";
import { ensureDependencies } from "./installation-dependencies.ts";

/** Begins the next change if there is one and it is allowed, or says why it waits. */
export async function considerChange(
  installation: Installed,
  record: InstallRecord,
  { client, shelf }: { readonly client: Client; readonly shelf: Shelf },
  ctx: Ctx,
): Promise<{ readonly begun: string } | { readonly hold: Hold | undefined }> {
  const { metadata, status } = installation;
  // If the record was deleted, it must not skip edges and approval by starting afresh at the newest version.
  const isLost = !record.current && status?.version;
  const spec = isLost ? { ...installation.spec, version: status.version } : installation.spec;
  const situation = await situationOf(ctx.client, record);
  const shelved = shelf.contents(await ctx.list(Catalog));
  const awaited = (names: string[]): void => ctx.status({ dependencies: names.length > 0 ? names : null });
  const {
    candidate,
    dependencies = [],
    hold,
    deprecations = [],
  } = await nextFor(client, ctx.client, situation, spec, shelved);
  const message = deprecations.join(" ");
  ctx.condition("Deprecated", message ? { status: true, reason: "Deprecated", message } : null);

  const names = await ensureDependencies(installation, dependencies, client, ctx);
  awaited(names);
  if (names.length > 0 || !candidate) {
    await setProposed(client, record, undefined);
    ctx.status({ plan: null });
    const waiting = {
      reason: "WaitingForDependencies",
      message: `It needs the Installations ${names.join(", ")} to be ready, at versions that suit it, and to watch its namespaces.`,
    };
    return { hold: names.length > 0 ? waiting : hold };
  }

  const proposal = await propose(client, situation, candidate, spec);
  const { plan } = proposal;
  const command = `setpoint upgrade ${spec.package} -n ${metadata.namespace}`;
  const blocker = plan.blockers.find(({ reason }) => reason !== "Forbidden");
  const unapproved = needsApproval(plan, spec.approval) && spec.approved !== plan.id;
  if (plan.blockers.length === 0 && !unapproved) {
    const timing = {
      timeout: milliseconds(spec.timeout),
      settle: milliseconds(spec.settle),
      attempt: spec.retry,
    };
    await begin(client, record, proposal, timing);
    ctx.status({ plan: null });
    const begun = `Began the ${plan.action} of ${spec.package} ${plan.to}`;
    ctx.event("Changing", begun);
    return { begun };
  }
  await setProposed(client, record, proposal);
  ctx.status({ plan });
  if (blocker) return { hold: blocker };
  if (unapproved) {
    const message = `The ${plan.action} to ${plan.to} waits: read status.plan, then run "${command} --approve ${plan.id}", or set spec.approved.`;
    return { hold: { reason: "AwaitingApproval", message } };
  }
  const lack = `The ServiceAccount ${spec.serviceAccountName} lacks rights for ${plan.to}, which "${command}" grants. ${plan.blockers[0]?.message}`;
  return { hold: { reason: "Forbidden", message: lack } };
}
