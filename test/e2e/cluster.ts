import { existsSync } from "node:fs";
import { join } from "node:path";
import { MARK, prepare, setpoint } from "../../scripts/e2e/prepare.mjs";
import { folderOf } from "../../src/testing/local/record.ts";
import { settingOf } from "../../src/testing/programs/find.ts";

/** Uses the cluster that the caller names, or the one from `e2e:up`, or else three nodes of its own. */
export default async function setup() {
  const named = process.env.SETPOINT_TEST_KUBECONFIG;
  const own = !named && !existsSync(join(folderOf("default", settingOf()), MARK));
  const teardown = () => {
    if (!named) delete process.env.SETPOINT_TEST_KUBECONFIG;
    if (own) setpoint("cluster", "down", "--name", "e2e");
  };
  try {
    const kubeconfig = named || setpoint("cluster", "up", "--nodes", "3", "--name", own ? "e2e" : "default");
    process.env.SETPOINT_TEST_KUBECONFIG = kubeconfig;
    await prepare(kubeconfig);
  } catch (error) {
    teardown();
    throw error;
  }
  return teardown;
}
