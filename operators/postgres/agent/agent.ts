// The first process of an instance's container. It runs the server as the ledger says, one duty at a time.
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "setpoint/client";
import { serveWal } from "../archive/wal-command.ts";
import { type Duty, dutyOf, majorOf } from "../ledger.ts";
import { digestOf } from "../messages.ts";
import { PATHS, PORTS } from "../names.ts";
import { majorsOnVolume, removeMajor } from "../server/data.ts";
import { messageOf, versionOf } from "../server/programs.ts";
import { Archiver } from "./archiver.ts";
import { tendDatabases } from "./databases.ts";
import { Follower } from "./follower.ts";
import { Instance } from "./instance.ts";
import { drain, Leader } from "./leader.ts";
import { Link } from "./link.ts";
import { measure } from "./measures.ts";
import { stand } from "./standby.ts";
import { Watchdog } from "./watchdog.ts";

/** Within the Pod's grace period. */
const TO_SHUT_DOWN = 100_000;
const LONGEST_PROBLEM = 600;

export async function runAgent([cluster = "", name = "", uid = ""]: readonly string[]): Promise<never> {
  const client = await connect();
  const version = await versionOf().catch((error: unknown) => fail(messageOf(error)));
  const place = { name: cluster, namespace: client.namespace };
  const instance = new Instance(
    { place, name, uid, version, major: majorOf(version) },
    new Link(client, cluster, name),
  );
  // Nothing of an earlier container runs, and its numbers may be ours by now.
  for (const lock of [
    join(instance.data.path, "postmaster.pid"),
    `${PATHS.run}/.s.PGSQL.${PORTS.postgres}.lock`,
  ])
    rmSync(lock, { force: true });
  serveProbes(instance);
  const archiver = new Archiver(instance);
  await serveWal("push", (file, path) => archiver.push(file, path));

  let current: { key: string; ending: AbortController; ended: Promise<void> } | undefined;
  let isLeaving = false;
  const changed = (): void => {
    const { ledger, brief } = instance.link;
    instance.bell.ring();
    if (!ledger || !brief) return;
    const duty = ledger.major === instance.identity.major ? dutyOf(ledger, name) : "rest";
    instance.noteHandover();
    // At once, whatever the last duty is in the middle of.
    if (instance.isPrimary && ["stand", "follow"].includes(duty)) void instance.stop("immediate");
    const key = digestOf([ledger.epoch, duty, ledger.source]);
    if (isLeaving || key === current?.key) return;
    current?.ending.abort();
    const ending = new AbortController();
    const ended = (current?.ended ?? Promise.resolve()).then(() =>
      perform(duty, ledger.epoch, instance, ending.signal),
    );
    current = { key, ending, ended };
  };

  process.once("SIGTERM", () => {
    isLeaving = true;
    current?.ending.abort();
    // The server's own answer to this signal would let open sessions go on committing.
    void Promise.resolve(instance.server?.stopWithin(TO_SHUT_DOWN)).then(() => process.exit(0));
  });
  const { signal } = new AbortController();
  await Promise.all([instance.link.listen(changed, signal), measure(instance, signal)]);
  process.exit(1);
}

async function perform(duty: Duty, epoch: number, instance: Instance, signal: AbortSignal): Promise<void> {
  if (signal.aborted) return;
  console.error(`agent: its duty in epoch ${epoch} is to ${duty}`);
  instance.begin(epoch);
  instance.configuration.writeKeys();
  if (duty !== "rest") {
    // An upgrade that was given up leaves its marks.
    instance.data.reopen();
    for (const major of majorsOnVolume()) if (major > instance.identity.major) await removeMajor(major);
  }
  const [watchdog, follower] = [new Watchdog(instance), new Follower(instance, signal)];
  const leader = new Leader(instance, watchdog, signal);
  const turns: Record<Duty, () => Promise<number>> = {
    lead: () => leader.turn(),
    drain: () => drain(instance, signal),
    stand: () => stand(instance, signal),
    follow: () => follower.turn(),
    rest: () => rest(instance),
  };
  const beside = duty === "lead" ? [watchdog.run(signal), tendDatabases(instance, signal)] : [];
  while (!signal.aborted) {
    try {
      await instance.bell.wait(await turns[duty](), signal);
    } catch (error) {
      if (signal.aborted) break;
      const problem = messageOf(error).slice(0, LONGEST_PROBLEM).toWellFormed();
      if (problem !== instance.standing.problem) console.error(`agent: ${problem}`);
      const isServing = instance.server?.isAccepting;
      instance.say({
        problem,
        ...(!isServing && instance.data.exists && { state: "starting", lsn: undefined }),
      });
      await sleep(500);
    }
  }
  await Promise.all(beside);
}

async function rest(instance: Instance): Promise<number> {
  const { ledger, identity } = instance;
  await instance.stop("fast");
  const isOther = ledger.major !== identity.major;
  const problem = isOther
    ? `Its image has PostgreSQL ${identity.version}, and the cluster is of ${ledger.major}.`
    : undefined;
  instance.say({ state: "stopped", problem });
  return 60_000;
}

/** Liveness is the agent's alone: the kubelet must never stop a server for being slow. */
function serveProbes(instance: Instance): void {
  createServer(({ url }, reply) => {
    const { server } = instance;
    reply.writeHead(url !== "/ready" || (server?.isAccepting && !server.isStopping) ? 200 : 503).end();
  }).listen(PORTS.probes);
}

function fail(message: string): never {
  console.error(message);
  process.exit(1);
}
