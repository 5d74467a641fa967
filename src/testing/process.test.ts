import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { processesWith, scratch, spawnOwner } from "./fixtures/sandbox.ts";
import { OwnedProcess } from "./process.ts";
import { eventually } from "./wait.ts";

test.each(["SIGKILL", "SIGINT", "SIGHUP"])(
  "%s to the owner's group takes its programs, their children and its folder",
  async (signal) => {
    const owner = spawnOwner(`
    import { OwnedProcess, ownedFolder } from "./process.ts";
    const { path } = await ownedFolder();
    new OwnedProcess("/bin/sh", ["-c", 'tail -f "$0" & wait', path + "/log"], { log: path + "/log", env: process.env });
    console.log(path);`);
    const folder = String(await once(owner.stdout, "data")).trim();
    await eventually(() => processesWith(`tail -f ${folder}`).length > 0);
    expect(statSync(folder).mode & 0o777).toBe(0o700);
    process.kill(-Number(owner.pid), signal);
    await eventually(() => processesWith(folder).length === 0 && !existsSync(folder));
  },
);

test("arguments reach the program as they are, and its last lines come without terminal codes", async () => {
  const script = 'echo first; printf "\\033[31m%s\\n" "$0"; exit 3';
  const program = new OwnedProcess("/bin/sh", ["-c", script, "$(touch x); 'a b'"], {
    log: join(scratch(), "log"),
  });
  expect([await program.ended, await program.lastLines(1)]).toEqual(["exit code 3", "\n  $(touch x); 'a b'"]);
});
