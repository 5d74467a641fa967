// Starts three nodes with the test images and every shipped operator, and prints the kubeconfig's path.
import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { MARK, prepare, setpoint } from "./prepare.mjs";

try {
  const kubeconfig = await setpoint("cluster", "up", "--nodes", "3");
  writeFileSync(join(dirname(kubeconfig), MARK), "");
  await prepare(kubeconfig);
  console.error('"npm run e2e:down" removes the cluster. Its kubeconfig:');
  console.log(kubeconfig);
} catch (error) {
  if (error.status === undefined)
    console.error(error.name === "SetpointError" ? `error: ${error.message}` : error);
  process.exitCode = 1;
}
