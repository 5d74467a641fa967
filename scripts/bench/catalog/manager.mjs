// The lifecycle manager's memory, as a process of its own, while it loads a catalog and then newer editions.
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { loadOperator } from "../../../dist/cli/load/load.js";
import { catalogImage } from "../../../dist/lifecycle/sources/images.js";
import { measure } from "../../../dist/packaging/oci/content.js";
import { parseReference } from "../../../dist/packaging/oci/reference.js";
import { pushImage } from "../../../dist/packaging/oci/registry.js";
import { eventually, testCluster, until } from "../../../dist/testing/index.js";
import { freePort, LOOPBACK } from "../../../dist/testing/ports.js";
import { OwnedProcess } from "../../../dist/testing/process.js";
import { debianPrograms } from "../../../dist/testing/programs/debian.js";
import { withRunning } from "../running.mjs";
import { jsonLinesOf, requireWhole } from "./generate.mjs";

const MAIN = fileURLToPath(new URL("../../../dist/cli/main.js", import.meta.url));
const EDITIONS = 4;

async function webSite() {
  let content;
  const server = createServer((_, response) => response.end(content));
  await new Promise((resolve) => server.listen(0, LOOPBACK, resolve));
  return {
    source: { url: `http://${LOOPBACK}:${server.address().port}/all.json` },
    async publish(bytes) {
      content = bytes;
      return (await measure([bytes])).digest;
    },
    stop: () => server.close().closeAllConnections(),
  };
}

async function registry(folder) {
  const debian = await debianPrograms({ packages: ["docker-registry"] });
  const host = `${LOOPBACK}:${await freePort()}`;
  const [config, file] = [join(folder, "registry.yml"), join(folder, "edition.json")];
  const storage = { filesystem: { rootdirectory: join(folder, "registry") } };
  writeFileSync(config, JSON.stringify({ version: "0.1", storage, http: { addr: host } }));
  const options = { cwd: folder, log: join(folder, "registry.log"), env: debian.env };
  const running = new OwnedProcess(debian.path("docker-registry"), ["serve", config], options);
  await eventually(() => fetch(`http://${host}/v2/`));
  const image = `${host}/catalog:latest`;
  return {
    source: { image },
    async publish(bytes) {
      writeFileSync(file, bytes);
      const content = await catalogImage(file, file);
      await pushImage(content, parseReference(image));
      return content.descriptor.digest;
    },
    stop: () => running.stop(),
  };
}

/** For each kind of source, the resident MiB before any catalog, and the most at any time. */
export async function measureManager(folder, path) {
  const operator = await loadOperator(path);
  const Catalog = operator.controllers.find(({ kind }) => kind.kind === "Catalog").kind;
  const cluster = await testCluster({ crds: [operator] });
  const { client, kubeconfig } = cluster;
  const command = (address) => [process.execPath, MAIN, "run", path, "--metrics-address", address];
  const name = "benchmark";

  const follow = async (running, { source, publish }) => {
    await eventually(() => running.metrics(), { timeout: "3m" });
    const before = running.rssMiB();
    for (let edition = 0; edition < EDITIONS; edition++) {
      const digest = await publish(jsonLinesOf(edition));
      await client.apply(
        Catalog,
        { metadata: { name }, spec: { source, priority: edition } },
        { fieldManager: name },
      );
      const { status } = await until(client, Catalog, name, (each) => each.status?.digest === digest, {
        timeout: "5m",
      });
      requireWhole(status.packages, status.bundles);
    }
    return { before, peak: running.peakMiB() };
  };
  try {
    const results = {};
    for (const [kind, start] of Object.entries({ URL: webSite, image: registry })) {
      const server = await start(folder);
      try {
        results[kind] = await withRunning({ name: "manager", command }, { kubeconfig, folder }, (running) =>
          follow(running, server),
        );
      } finally {
        await server.stop();
        await client.delete(Catalog, name);
      }
    }
    return results;
  } finally {
    await cluster.stop();
  }
}
