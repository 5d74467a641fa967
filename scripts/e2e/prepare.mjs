import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { connect } from "../../dist/client/index.js";
import { machinesOf } from "../../dist/testing/faults/machines.js";
import { untilReady } from "../../dist/testing/index.js";
import { loadImage } from "../../dist/testing/local/load.js";
import { ownedFolder } from "../../dist/testing/process.js";
import { hasApt } from "../../dist/testing/programs/debian.js";
import { settingOf } from "../../dist/testing/programs/find.js";
import { SetpointError } from "../../dist/wire/errors.js";
import { readYaml } from "../../dist/wire/yaml.js";
import { buildImages } from "./images.mjs";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const OPERATORS = ["examples/app", "examples/cronjob", "etcd", "prometheus", "postgres", "metering"];
/** A file in the folder of a cluster that was started for these tests. */
export const MARK = "for-e2e";

/** Runs a command of the CLI, and gives its standard output. It has said why if it throws. */
export async function setpoint(...args) {
  const child = spawn(process.execPath, ["dist/cli/main.js", ...args], {
    cwd: ROOT,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const [output, [status]] = await Promise.all([text(child.stdout), once(child, "close")]);
  if (status !== 0) throw Object.assign(new Error(`"setpoint ${args.join(" ")}" failed.`), { status });
  return output.trim();
}

/** Gives a cluster the test images. */
export async function loadImages(kubeconfig) {
  const client = await connect({ kubeconfig });
  const scratch = await ownedFolder();
  try {
    const machines = await machinesOf(client, settingOf());
    if (!machines)
      throw new SetpointError("These tests need nodes on this machine: name a local, kind or k3d cluster.");
    // Without apt, the nodes pull the real images.
    if (hasApt(settingOf()))
      await buildImages(scratch.path, async (archive) =>
        console.error(`Loaded ${await loadImage(machines, archive)}`),
      );
  } finally {
    client.close();
    await scratch.remove();
  }
}

async function startMeter(kubeconfig) {
  const client = (await connect({ kubeconfig })).derive({ namespace: "metering-operator" });
  try {
    for (const sample of ["prices", "basic"].map((name) => `${ROOT}operators/metering/samples/${name}.yaml`))
      await client.applyObject(readYaml(readFileSync(sample), sample)[0]);
    await untilReady(client, await client.resolve("meters"), "basic", { timeout: "5m" });
  } finally {
    client.close();
  }
}

/** Gives a cluster the test images and every shipped operator. */
export async function prepare(kubeconfig) {
  const deploying = async () => {
    for (const operator of OPERATORS)
      console.error(await setpoint("deploy", operator, "--kubeconfig", kubeconfig));
    await startMeter(kubeconfig);
    // As a bundle, so that its webhook runs on a certificate from the installer. A reinstall gets today's code.
    const place = ["-n", "lifecycle", "--kubeconfig", kubeconfig];
    if (JSON.parse(await setpoint("list", "-o", "json", ...place)).installations.length > 0)
      await setpoint("uninstall", "lifecycle", ...place);
    console.error(await setpoint("install", "lifecycle", "--catalog", "builtin", ...place));
  };
  // Neither is left running when the other fails.
  for (const outcome of await Promise.allSettled([loadImages(kubeconfig), deploying()]))
    if (outcome.status === "rejected") throw outcome.reason;
}
