import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { folderWith, processesUsing, ROOT, start } from "../src/cli/fixtures/cli.ts";
import { eventually } from "../src/testing/index.ts";

test("the demo shows Ready and a repair, and with --once exits 0 and leaves nothing", async () => {
  const tmp = folderWith();
  // Not through `npm start`, whose set-up may rebuild the files that other tests are running.
  const demo = start(process.execPath, ["scripts/demo.mjs", "--once"], { cwd: ROOT, env: { TMPDIR: tmp } });
  await demo.next(/export KUBECONFIG=/);
  if (process.platform === "linux") expect(processesUsing(tmp).join()).toContain("kube-apiserver");
  await demo.next(/Website default\/basic ready/);
  await demo.next(/Deployment basic deleted.*\n\s+(created|repaired) Deployment basic/);
  await demo.next(/Repaired/);
  const { code, stderr } = await demo.ended;
  expect([code, stderr]).toEqual([0, expect.not.stringContaining("error")]);
  await eventually(() => processesUsing(tmp).length === 0);
  expect(readdirSync(tmp)).toEqual([]);
});
