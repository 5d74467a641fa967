// The configuration on its way to the Pods: Secrets, and an account that may read just those.

import { type PolicyRule, Secret, ServiceAccount } from "setpoint/kinds";
import { applyRole } from "setpoint/stateful";
import { indexOf, type Packed, pack } from "../exchange/bundle.ts";
import { baseName, fallbackName, labelsOf, reportName, wantedName } from "../names.ts";
import type { Ctx } from "./access.ts";
import type { Replica } from "./observe.ts";
import type { Parent, Workload } from "./workload.ts";

/** Gives the revision that the servers should have, if there is one yet. */
export async function publish(
  { metadata: { name } }: Parent,
  { app, bundle, rules = [] }: Workload,
  replicas: readonly Replica[],
  ctx: Ctx,
): Promise<string | undefined> {
  const base = baseName(name, app);
  const labels = labelsOf(name, app);
  const memory = ctx.hold("packed", (): { packed?: Packed } => ({}));
  const packed = bundle && pack(base, bundle, memory.packed);
  memory.packed = packed;

  const stored = await ctx.children(Secret);
  const dataOf = (secret: string): Packed["head"] | undefined =>
    stored.find(({ metadata }) => metadata.name === secret)?.data;
  const wanted = packed?.head ?? dataOf(wantedName(base));
  const revision = indexOf(wanted)?.revision;
  const isProven = replicas.some(
    ({ lastReport: each }) => each?.state === "Loaded" && each.revision === revision,
  );
  const fallback = isProven ? wanted : dataOf(fallbackName(base));
  const parts = [...new Set([wanted, fallback].flatMap((head) => indexOf(head)?.rest ?? []))].sort();
  const reports = replicas.map((each) => reportName(each.name));
  const secrets = [wantedName(base), fallbackName(base), ...parts, ...reports];

  const write = async (name: string, data: Packed["head"] | undefined): Promise<void> => {
    if (data) await ctx.apply(Secret, { metadata: { name, labels }, data });
  };
  for (const part of parts) await write(part, packed?.rest.get(part) ?? dataOf(part));
  const on = (resourceNames: string[], ...verbs: string[]): PolicyRule => ({
    apiGroups: [""],
    resources: ["secrets"],
    resourceNames,
    verbs,
  });
  const metadata = { name: base, labels };
  await ctx.apply(ServiceAccount, { metadata });
  await applyRole(ctx, {
    ...metadata,
    rules: [on(secrets, "get", "list", "watch"), on(reports, "patch"), ...rules],
    to: { kind: "ServiceAccount", name: base },
  });
  // Last, so that a helper that sees a head can read all that it names.
  await write(wantedName(base), wanted);
  await write(fallbackName(base), fallback);

  // A reconcile that waits prunes nothing, and a rollout can be stuck for long.
  for (const secret of stored) if (!secrets.includes(secret.metadata.name)) await ctx.delete(Secret, secret);
  return revision && ctx.reveal(revision);
}
