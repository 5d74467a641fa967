import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { eventually } from "../../testing/wait.ts";
import { findProgram } from "./find.ts";
import { Programs } from "./programs.ts";
import { Slots } from "./slots.ts";

const programs = new Programs({ concurrency: 4, env: { PATH: process.env.PATH, TOKEN: "private" } });
const timeout = "1m";
const FAMILY = ["-c", "sleep 600 & echo $! > pid; wait"];

const grandchildIn = (folder: string) =>
  eventually(() => Number(readFileSync(join(folder, "pid"), "utf8")) || undefined);

function isDead(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return /^\d+ \(.*\) Z/.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ESRCH";
  }
}

test("arguments stay text, and the environment and the folder are the program's own", async () => {
  const work = await programs.open();
  const script =
    "console.log(JSON.stringify([process.argv[1], process.env, fs.readFileSync(0, 'utf8')])); process.exitCode = 3";
  const options = { timeout, input: "in", env: { A: "b" } };
  const { code, stdout } = await work.run(process.execPath, ["-e", script, "$(id) *"], options);
  const env = { PATH: process.env.PATH, LANG: "C.UTF-8", HOME: work.path, TMPDIR: work.path, A: "b" };
  expect([code, JSON.parse(stdout)]).toEqual([3, ["$(id) *", env, "in"]]);
  expect(statSync(work.path).mode & 0o777).toBe(0o700);
  await expect(work.write("../beside", "")).rejects.toThrow("leads out of its folder");
  await work[Symbol.asyncDispose]();
  expect(existsSync(work.path)).toBe(false);
});

test("a program that is missing, hangs or prints without end is an error that says which", async () => {
  await using work = await programs.open();
  const reasonOf = (run: Promise<unknown>) => run.catch((error) => error.reason);
  expect(await reasonOf(work.run(join(work.path, "none"), [], { timeout }))).toBe("NotStarted");
  expect(await reasonOf(work.run("sleep", ["600"], { timeout: 50 }))).toBe("TimedOut");
  const deaf = ["-c", "trap '' TERM; sleep 600"];
  expect(await reasonOf(work.run("/bin/sh", deaf, { timeout: 100, grace: 50 }))).toBe("TimedOut");
  expect(await reasonOf(work.run("yes", [], { timeout, maxOutput: 1000 }))).toBe("TooMuchOutput");
});

test.each(["abort", "dispose"])("%s ends what the program started too", async (how) => {
  const stop = new AbortController();
  await using work = await programs.open({ signal: stop.signal });
  const ended = work.run("/bin/sh", FAMILY, { timeout }).catch((error) => error.message);
  const pid = await grandchildIn(work.path);
  if (how === "abort") stop.abort(new Error("stopped"));
  else await work[Symbol.asyncDispose]();
  expect(await ended).toContain("stopped");
  await eventually(() => isDead(pid));
});

test("programs and folders go when their operator is killed", { timeout: 60_000 }, async () => {
  await using work = await programs.open();
  const outfile = join(work.path, "owner.mjs");
  const entryPoints = [fileURLToPath(new URL("./fixtures/owner.ts", import.meta.url))];
  buildSync({ entryPoints, outfile, bundle: true, platform: "node", format: "esm" });
  const owner = spawn(process.execPath, [outfile]);
  const folder = String(await once(owner.stdout, "data")).trim();
  const pid = await grandchildIn(folder);
  owner.kill("SIGKILL");
  await eventually(() => isDead(pid) && !existsSync(folder));
});

test("urgent jobs go first, others are not starved, and one that gives up takes no slot", async () => {
  const slots = new Slots(1);
  const first = await slots.take(false);
  const order: string[] = [];
  const job = async (name: string, signal?: AbortSignal) => {
    const release = await slots.take(name === "u", signal);
    order.push(name);
    release();
    release();
  };
  const leaving = new AbortController();
  const left = job("x", leaving.signal).catch(() => "left");
  const jobs = [..."oouuuuuuuuuuuu"].map((name) => job(name));
  leaving.abort();
  expect([await left, order]).toEqual(["left", []]);
  first();
  await Promise.all(jobs);
  expect(order.join("")).toBe("uuuuuuuuuouuuo");
});

test("a program is found by its variable or on PATH, never in the current folder", () => {
  const find = (env: Record<string, string>) =>
    findProgram("sh", { variable: "SH", remedy: "install it", env });
  expect(find({ PATH: "/nowhere:/bin" })).toBe("/bin/sh");
  expect(find({ SH: process.execPath, PATH: "/bin" })).toBe(process.execPath);
  expect(() => find({ SH: "/bin", PATH: "/bin" })).toThrow("SH is /bin, which is not a program");
  expect(() => find({ PATH: `${"../".repeat(20)}bin` })).toThrow("no sh on PATH: install it, or set SH");
});
