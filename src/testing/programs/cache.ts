import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readdir, readlink, rm, stat, symlink, utimes } from "node:fs/promises";
import { homedir, hostname } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { digest } from "../../wire/names.ts";

/** What finding or installing a program depends on. */
export interface Setting {
  readonly env: Readonly<Record<string, string | undefined>>;
  readonly progress?: (message: string) => void;
  readonly signal?: AbortSignal;
}

/** An installer touches its folder every second. One silent for this long is dead. */
const SILENCE = 60_000;

export function programCache({ env }: Setting): string {
  const caches = env.XDG_CACHE_HOME || join(env.HOME || homedir(), ".cache");
  return resolve(env.SETPOINT_CACHE || join(caches, "setpoint"), "programs");
}

/**
 * The cache's folder of this name, filled by `fill` if it is not there yet.
 *
 * Each attempt works in a folder of its own, and a link publishes it once it is whole (a conda environment
 * cannot be renamed). So a killed attempt is never mistaken for an installation, and two never mix.
 */
export async function installOnce(
  name: string,
  setting: Setting,
  fill: (target: string, scratch: string) => Promise<void>,
): Promise<string> {
  const cache = programCache(setting);
  const link = join(cache, name);
  if (existsSync(link)) return link;
  const attempt = `.${name}@${Date.now()}-${process.pid}-${thisHost()}-${randomBytes(3).toString("hex")}`;
  const folder = join(cache, attempt);
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new SetpointError(
      `Cannot install into ${cache} (${messageOf(error)}): set SETPOINT_CACHE to a folder that you can write to.`,
    );
  });
  const heartbeat = setInterval(() => void utimes(folder, new Date(), new Date()).catch(() => {}), 1000);
  try {
    for (let round = 0; (await liveAttempts(cache, name)).some((other) => other < attempt); round++) {
      if (existsSync(link)) return link;
      if (round === 0) setting.progress?.(`Waiting for another process to install ${name}`);
      await sleep(100, undefined, { signal: setting.signal });
    }
    if (existsSync(link)) return link;
    await fill(join(folder, "files"), folder);
    // A link whose folder someone removed.
    if (!existsSync(link) && (await publishedAttempt(link))) await rm(link, { force: true });
    await symlink(join(attempt, "files"), link).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EEXIST") throw error;
    });
    return link;
  } finally {
    clearInterval(heartbeat);
    if ((await publishedAttempt(link)) !== attempt)
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
}

function thisHost(): string {
  return digest(hostname(), 6);
}

function publishedAttempt(link: string): Promise<string | undefined> {
  return readlink(link).then(dirname, () => undefined);
}

/** The attempts still under way. What dead ones left is removed. */
async function liveAttempts(cache: string, name: string): Promise<string[]> {
  const live: string[] = [];
  for (const attempt of (await readdir(cache)).filter((entry) => entry.startsWith(`.${name}@`))) {
    const folder = join(cache, attempt);
    const [, pid, host] = attempt.slice(name.length + 2).split("-");
    const touched = await stat(folder).then(
      ({ mtimeMs }) => mtimeMs,
      () => 0,
    );
    const alive = Date.now() - touched < SILENCE && (host !== thisHost() || isRunning(Number(pid)));
    // Read last, because an attempt may publish and exit at any moment.
    if ((await publishedAttempt(join(cache, name))) === attempt) continue;
    if (alive) live.push(attempt);
    else await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  }
  return live;
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
