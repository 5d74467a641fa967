import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, ROOT, setpoint, write } from "../../src/cli/fixtures/cli.ts";

const page = readFileSync(join(ROOT, "docs/tutorial.md"), "utf8");
const blocks = (language) =>
  [...page.matchAll(new RegExp(`^\`{3}${language}\n([^]*?)^\`{3}`, "gm"))].map(([, code]) => code);

test("under dev --stand-in, the tutorial's operator becomes ready, and its second version reads the same sample", async () => {
  const [first, , versions] = blocks("ts");
  const [cwd, tmp] = [
    folderWith({ "operator.ts": first, "samples/basic.yaml": blocks("yaml")[0] }),
    folderWith(),
  ];
  const dev = setpoint(["dev", "--stand-in"], { cwd, env: { TMPDIR: tmp } });
  await dev.next(/Redis default\/basic waiting: Starting/);
  await dev.next(/Redis default\/basic ready/);

  const second = first
    .replace(/^export const Redis[^]*?^}\);\n/m, versions)
    .replace("spec.followers, follow", "spec.replicas - 1, follow");
  write(cwd, { "operator.ts": second });
  await dev.next(/redis-operator is running/);
  write(cwd, { "samples/basic.yaml": blocks("yaml")[0].replace("followers: 2", "followers: 1") });
  await dev.next(/Redis default\/basic .*\(cause: changed.*\n\s+updated StatefulSet basic-follower/);
  dev.child.kill("SIGINT");
  expect([(await dev.ended).code, readdirSync(tmp)]).toEqual([0, []]);
});
