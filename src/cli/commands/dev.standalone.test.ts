import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, ROOT, setpoint } from "../fixtures/cli.ts";

test("with --stand-in, an object that waits for its Pods becomes ready", async () => {
  const tmp = folderWith();
  const dev = setpoint(["dev", join(ROOT, "examples/website"), "--stand-in"], { env: { TMPDIR: tmp } });
  await dev.next(/Website default\/basic waiting: RollingOut/);
  await dev.next(/Website default\/basic ready/);
  dev.child.kill("SIGINT");
  expect([(await dev.ended).code, readdirSync(tmp)]).toEqual([0, []]);
});
