import { controller, operator, TerminalError, type Waiting } from "setpoint";
import { type Applied, AppliedSet, Programs } from "setpoint/engines";
import { Secret } from "setpoint/kinds";
import { Repository } from "./git.ts";
import { GitSync, type Revision, type Trial } from "./kind.ts";
import { render } from "./render.ts";
import { forgetAllBut, load, type SyncContext, secretFor, store, wasOrphaned } from "./revisions.ts";

export { GitSync };

const programs = new Programs({ concurrency: 8 });

const REASONS = { progressing: "RollingOut", failed: "Unhealthy", refused: "ApplyFailed" } as const;

function objectsOf(sync: GitSync, ctx: SyncContext): AppliedSet {
  return new AppliedSet({
    client: ctx.as(sync.spec.serviceAccountName),
    parent: sync,
    inventory: sync.status?.inventory,
    record(inventory: string[]): Promise<void> {
      ctx.status({ inventory: inventory.map((entry) => ctx.reveal(entry)) });
      return ctx.persist();
    },
  });
}

/** The revision that the spec asks for now, stored and fit to be applied, or else why there is none. */
async function newest(sync: GitSync, ctx: SyncContext, set: AppliedSet): Promise<Revision | Waiting> {
  const { metadata, spec, status } = sync;
  const { generation = 0 } = metadata;
  let reason = "FetchFailed";
  try {
    // Read as the account, so that a GitSync can send out no Secret but those that its account may read.
    const account = ctx.as(spec.serviceAccountName);
    const credentials = spec.credentials ? await account.get(Secret, spec.credentials) : undefined;
    await using work = await programs.open({ signal: ctx.signal });
    const repository = new Repository(work, spec.url, credentials?.data);
    const head = await repository.head(spec.ref);
    const known = [status?.trial, status?.healthy].find(
      (each) => each?.commit === head.commit && each.generation === generation,
    );
    if (known && (await load(ctx, known.secret))) return known;

    const checkout = await repository.checkOut(head, spec.path);
    const secret = secretFor(sync, checkout.tree);
    if (!(await load(ctx, secret))) {
      reason = "RenderFailed";
      const objects = await render(work, checkout, sync, account);
      reason = "ApplyFailed";
      await set.check(objects);
      await store(ctx, secret, objects);
    }
    return { commit: checkout.commit, generation, secret };
  } catch (error) {
    ctx.signal.throwIfAborted();
    return { reason, message: error instanceof Error ? error.message : String(error) };
  }
}

/** The trial after one more look at it, with its failure once that is certain. */
function judged(trial: Trial, { state, message }: Applied, { spec }: GitSync): Trial {
  const since = trial.since ?? new Date().toISOString();
  const isLate = Date.now() - Date.parse(since) > spec.timeoutSeconds * 1000;
  if (state !== "failed" && !isLate) return { ...trial, since };
  return { ...trial, since, failure: { reason: state === "refused" ? "ApplyFailed" : "Unhealthy", message } };
}

const gitSyncs = controller(GitSync, {
  owns: [Secret],
  impersonates: true,
  // What a GitSync may touch is up to its account's roles.
  otherNamespaces: "all",
  timeout: "5m",

  async reconcile(sync, ctx) {
    // Git has no watch, and the kinds are not known ahead, so commits and drift are found by looking again.
    ctx.requeueAfter(sync.spec.intervalSeconds * 1000, { background: true });
    const set = objectsOf(sync, ctx);
    let healthy: Revision | undefined = sync.status?.healthy;
    let trial: Trial | undefined = sync.status?.trial;
    const note = (): void => {
      // These are read back, so they must not be redacted if a Secret happens to hold a part of one.
      for (const text of [healthy?.commit, healthy?.secret, trial?.commit, trial?.secret, trial?.since])
        if (text) ctx.reveal(text);
      ctx.status({ healthy: healthy ?? null, trial: trial ?? null });
    };
    const apply = async (revision: Revision | undefined): Promise<Applied | undefined> => {
      const objects = await load(ctx, revision?.secret);
      return objects && set.apply(objects);
    };

    const wanted = await newest(sync, ctx, set);
    // With no word from the repository, what was applied is still kept up.
    const problem = "reason" in wanted ? wanted : undefined;
    if ("secret" in wanted) {
      // A commit to another folder neither restarts a trial nor repeats one that failed.
      const isSame = wanted.secret === trial?.secret && wanted.generation === trial.generation;
      if (wanted.secret === healthy?.secret) [healthy, trial] = [wanted, undefined];
      else trial = isSame ? { ...trial, ...wanted } : wanted;
    }
    note();

    const canGoBack = (await load(ctx, healthy?.secret)) !== undefined;
    let applied = trial?.failure && canGoBack ? undefined : await apply(trial);
    if (trial && applied?.state === "ready") {
      healthy = { commit: trial.commit, generation: trial.generation, secret: trial.secret };
      trial = undefined;
      ctx.event("Synced", `Commit ${healthy.commit} is healthy.`);
    } else if (trial && applied && canGoBack) {
      trial = judged(trial, applied, sync);
      if (trial.failure) applied = undefined;
    }
    note();
    if (trial?.failure && trial.failure !== sync.status?.trial?.failure) await ctx.persist();
    const isOnHealthy = !applied || !trial;
    applied ??= await apply(healthy);

    // What a commit removes stays until that commit is healthy, so going back loses nothing.
    const mayPrune = !problem && isOnHealthy && trial?.failure?.reason !== "ApplyFailed";
    const undeleted = mayPrune ? await set.prune() : undefined;
    if (!problem) await forgetAllBut(ctx, [healthy?.secret, trial?.secret]);
    // After the last `persist`, so that a commit never stands beside the `Ready` of the one before it.
    if (applied) ctx.status({ commit: (isOnHealthy ? healthy : trial)?.commit });

    if (problem) return ctx.waiting(problem.reason, problem.message);
    if (undeleted) return ctx.waiting("PruneFailed", undeleted);
    if (!applied)
      return ctx.waiting("RevisionLost", "The revision's Secret has gone, and will be made again.");
    if (isOnHealthy && trial?.failure && applied.state !== "refused")
      throw new TerminalError("RolledBack", `Commit ${trial.commit} failed: ${trial.failure.message}`);
    if (applied.state !== "ready") return ctx.waiting(REASONS[applied.state], applied.message);
  },

  async finalize(sync, ctx) {
    if (!(await wasOrphaned(sync, ctx))) await objectsOf(sync, ctx).finalize();
  },
});

export default operator({
  name: "gitops-operator",
  controllers: [gitSyncs],
  image: {
    programs: {
      git: "git",
      "git-remote-http": "git-remote-http",
      "git-remote-https": "git-remote-https",
      helm: "helm",
    },
  },
});
