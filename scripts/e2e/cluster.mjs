import { existsSync } from "node:fs";
import { join } from "node:path";
import { folderOf } from "../../dist/testing/local/record.js";
import { settingOf } from "../../dist/testing/programs/find.js";
import { MARK, prepare, setpoint } from "./prepare.mjs";

/** Prepares the cluster that the caller names, or the one from `e2e:up`, or else three nodes of its own. */
export async function clusterForTests() {
  const named = process.env.SETPOINT_TEST_KUBECONFIG;
  const own = !named && !existsSync(join(folderOf("default", settingOf()), MARK));
  const release = async () => own && (await setpoint("cluster", "down", "--name", "e2e"));
  try {
    const kubeconfig =
      named || (await setpoint("cluster", "up", "--nodes", "3", "--name", own ? "e2e" : "default"));
    await prepare(kubeconfig);
    return { kubeconfig, release };
  } catch (error) {
    await release();
    throw error;
  }
}
