import * as z from "zod";
import { type Environment, environment } from "../../client/environment.ts";
import type { Engine, EngineKind, Project, Source } from "../files/index.ts";
import { contentOf } from "./content.ts";
import { ansibleController } from "./controller.ts";
import { Runner } from "./runner.ts";
import { LAST_RUN } from "./schedule.ts";
import { readWatch, type Watch } from "./watch.ts";

/** Each run is several Python processes. */
const CONCURRENCY = 2;
const TIMEOUT = 10 * 60_000;
const LONGEST_TIMER = 2 ** 31 - 1;
/** Roles set fields of their own. */
const STATUS = z.looseObject({ ansibleRun: LAST_RUN });

/** The controllers for the entries of a watches.yaml that have a role or a playbook. */
export async function loadAnsible(
  sources: Source[],
  project: Project,
  env: Environment = environment(),
): Promise<Engine> {
  project.section("ansible").parse(z.strictObject({}));
  const entries = sources.map((source) => {
    const watch = readWatch(source, env);
    return { watch, kind: kindOf(watch, source, project) };
  });
  const { settings, folder } = project;
  const { concurrency = CONCURRENCY, timeout = TIMEOUT } = settings;
  const plays = entries.flatMap(({ watch: { play, finalizer } }) =>
    finalizer ? [play, finalizer.play] : [play],
  );
  const content = contentOf(plays, folder, env);
  const more = (project.written.image?.files ?? []).map((file) => project.path(file));
  const runner = new Runner({
    folder,
    files: [...project.files, ...content, ...more],
    env,
    concurrency,
    timeout,
  });
  // A reconcile may first wait for the runs of the other kinds.
  const limits = { concurrency, timeout: Math.min(timeout * entries.length + 60_000, LONGEST_TIMER) };
  return {
    controllers: entries.map((entry) => ansibleController({ ...entry, settings, runner }, limits)),
    image: { files: content, needs: ["ansible-playbook"] },
  };
}

function kindOf({ group, version, kind, manageStatus }: Watch, at: Source, project: Project): EngineKind {
  const found = project.resource({ group, version, kind, status: manageStatus ? STATUS : "foreign" }, at);
  if (manageStatus && !found.definition && /^[^.]*$|\.k8s\.io$/.test(group))
    at.refuse(`watches ${kind}, whose status is Kubernetes' own: add "manageStatus: false"`);
  return found;
}
