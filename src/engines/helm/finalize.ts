import type { Waiting } from "../../runtime/context.ts";
import { isReleaseName } from "../programs/chart.ts";
import { objectionTo } from "./release/adoption.ts";
import { Guard } from "./release/guard.ts";
import { removeHooks } from "./release/hooks.ts";
import { lastGood } from "./release/record.ts";
import { SDK, type Site } from "./release/site.ts";

/** Operator SDK's own, so that either operator can finish what the other began. */
export const FINALIZER = `${SDK}uninstall-release`;
const OLD_FINALIZER = "uninstall-helm-release";

/** Uninstalls the release, unless it is someone else's. */
export async function finalize(site: Site): Promise<Waiting | void> {
  const { ctx, blueprint } = site;
  if (!isReleaseName(site.name)) return;
  const history = await site.liveHistory();
  if (history.length > 0) {
    await using session = await blueprint.helm.open(site);
    if (await objectionTo(site, session, history)) return;
    // Hooks that expect a running application would hold up the deletion of one that never ran.
    const neverRan = !lastGood(history) && /^(failed|pending-install)$/.test(history.at(-1)?.status ?? "");
    await ctx.effect(`helm uninstall ${site.name}, with its hooks`, () =>
      session.run("uninstall", new Guard(site, { history }), ...(neverRan ? ["--no-hooks"] : [])),
    );
  }
  await removeHooks(site);
  await dropOldFinalizer(site);
  for (const kind of site.asks("uninstall-wait") ? blueprint.kinds : []) {
    const going = (await ctx.children(kind)).find(({ metadata }) => metadata.deletionTimestamp);
    if (going)
      return ctx.waiting("Uninstalling", `${kind.kind} ${going.metadata.name} is still being deleted.`);
  }
}

/** Removes the finalizer of Operator SDK's early versions, and says whether there was one. */
export async function dropOldFinalizer({ ctx, parent, name, blueprint }: Site): Promise<boolean> {
  const at = parent.metadata.finalizers?.indexOf(OLD_FINALIZER) ?? -1;
  if (at < 0) return false;
  const path = `/metadata/finalizers/${at}`;
  await ctx.client.patch(blueprint.kind, name, [
    { op: "test", path: "/metadata/uid", value: parent.metadata.uid },
    { op: "test", path, value: OLD_FINALIZER },
    { op: "remove", path },
  ]);
  return true;
}
