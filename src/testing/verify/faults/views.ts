// Faults in what the operator sees, and when.
import { claimOf } from "../../../runtime/children/marks.ts";
import type { Match } from "../../proxy/request.ts";
import { stuckOf } from "../judge/checks.ts";
import { isRetained } from "../judge/state.ts";
import { Violation } from "../judge/violation.ts";
import { flattened } from "../scenario.ts";
import { paceOf } from "../trial/pace.ts";
import { describeWrite } from "../trial/recording.ts";
import type { Fault, Scene } from "../trial/trial.ts";
import type { Live } from "../world/observer.ts";
import { typeOf } from "../world/workloads.ts";

const ALWAYS = Number.POSITIVE_INFINITY;

/** `resource` is such as "deployments.apps". */
export function delayEvents(resource: string): Fault {
  const [plural, ...group] = resource.split(".");
  const match: Match = { resource: plural, group: group.join(".") };
  return {
    async during(scene, act): Promise<void> {
      const held = scene.run.proxy.holdEvents({ ...match, event: ({ initial }) => !initial });
      await act();
      await scene.run.settle({ lull: true, unfinished: () => held.hits.length === 0 });
      if (held.hits.length > 0) scene.fire(`events for ${resource} reach the operator late`);
      held.release();
      scene.run.traffic.stir();
    },
  };
}

/** The step happens in a gap of the watches, which the server then cannot fill. */
export const missAndRelist: Fault = {
  async during(scene, act): Promise<void> {
    const { run } = scene;
    const dropped = run.proxy.dropEvents({});
    await act();
    await run.settle({ lull: true, unfinished: () => dropped.hits.length === 0 });
    const failed = run.proxy.failWatches({}, 410);
    if (failed.hits.length > 0)
      scene.fire("the operator's watches miss that and expire, so it must list again");
    failed.release();
    dropped.release();
    run.traffic.stir();
    // Clients back off before they list, and what they then do may change no object for a while.
    const until = performance.now() + run.stage.settings.patience;
    do await run.settle({ window: paceOf(run.stage, "first").window });
    while (run.traffic.watches < run.stage.habits.watches && performance.now() < until);
  },
};

/** The operator is down for this step and the next, so it never sees the state between them. */
export const sleepThrough: Fault = {
  async during(scene, act): Promise<void> {
    scene.fire("the operator goes down");
    scene.strictness = "loose";
    await scene.run.kill();
    await act();
    if (scene.step === scene.steps.length) await scene.run.wake();
  },
  async duringNext(scene, act): Promise<void> {
    await act();
    await scene.run.wake();
  },
};

export const restart: Fault = {
  async after(scene): Promise<void> {
    const { run } = scene;
    // Whatever was merely slow to come must not be put down to the restart.
    const { window } = paceOf(run.stage, run.manner === "quick" ? "clean" : run.manner);
    await run.settle({ window });
    scene.fire("the operator is restarted, with nothing to do");
    await run.kill();
    const before = run.traffic.writes.length;
    await run.start();
    await run.settle({ window: 2 * window });
    const writes = run.traffic.writes
      .slice(before)
      .filter(({ code, title }) => code < 300 && !run.stage.habits.own.has(title));
    if (!writes[0] || run.stage.muted.has("quiet-restart")) return;
    const told = new Set(
      writes.map((write) => describeWrite(write) + (write.idle ? ", which changed nothing" : "")),
    );
    throw new Violation("quiet-restart", writes[0].kind, `The restart wrote: ${[...told].join("; ")}.`);
  },
};

/** Namespaces and Pods linger with no finalizer in their metadata. */
function goesAtOnce(object: Live): boolean {
  return !object.metadata.finalizers?.length && !["/Namespace", "/Pod"].includes(typeOf(object));
}

/** Deletes the parents and makes them again. Gives the version at which they were being deleted. */
async function recreateParents(scene: Scene, hurried: boolean): Promise<string> {
  const { run, steps, step } = scene;
  const parents = run.parents();
  // Without a finalizer it can all be over before the operator hears of it.
  const unheard = hurried && parents.every(({ object }) => goesAtOnce(object));
  const held = unheard ? run.proxy.holdEvents({}) : undefined;
  scene.fire(
    `the user deletes the parent, and makes it again under the same name${held ? " before the operator hears of it" : ""}`,
  );
  scene.strictness = "loose";
  scene.lives++;
  await run.remove(parents);
  const deleting = run.version;
  if (!held) await run.settle({ goal: () => stuckOf(run, parents) });
  // Setpoint never seizes what an earlier parent retained, so a user who starts afresh clears that away.
  const retained = run.ledger
    .sightings()
    .filter(({ origin, object }) => origin === "child" && claimOf(object) && isRetained(object));
  await run.remove(retained);
  if (retained.length > 0) await run.settle({ goal: () => stuckOf(run, retained) });
  await run.apply(flattened(steps.slice(0, step + 1)));
  held?.release();
  return deleting;
}

export const recreate: Fault = { after: (scene) => recreateParents(scene, true) };

/** A restart against a server whose cache is as it was `stepsBack` steps ago, or else before a recreation. */
export function restartStale(stepsBack?: number): Fault {
  return {
    async after(scene): Promise<void> {
      const { run, steps, step, versions } = scene;
      const earlier = step - (stepsBack ?? 0);
      const resourceVersion = stepsBack ? versions[earlier] : await recreateParents(scene, false);
      if (!resourceVersion) return;
      await run.settle({ window: paceOf(run.stage, "clean").window });
      await run.kill();
      const { proxy } = run;
      // Only a list at version 0 may be old. A server without streaming lists makes clients fall back to one.
      const stale = proxy.rewriteQuery(
        {
          verb: "list",
          times: ALWAYS,
          where: ({ query, resource }) => query.resourceVersion === "0" && resource !== "leases",
        },
        (query) => ({ ...query, resourceVersion, resourceVersionMatch: "Exact", limit: undefined }),
      );
      const rules = [
        stale,
        proxy.refuse({ times: ALWAYS, where: ({ query }) => query.sendInitialEvents }, 422),
        proxy.holdEvents({}),
      ];
      const before = run.traffic.writes.length;
      await run.start();
      await run.settle({ lull: true, unfinished: () => run.traffic.writes.length === before });
      const when = stepsBack
        ? `${steps[earlier]?.title} had just been applied`
        : "the first parent was being deleted";
      if (stale.hits.length > 0)
        scene.fire(`the operator restarts, and its caches first show the time when ${when}`);
      for (const rule of rules) rule.release();
      run.traffic.stir();
    },
  };
}
