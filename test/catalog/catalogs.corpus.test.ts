import { resolve as absolute, join } from "node:path";
import { expect, it } from "vitest";
import { inputsFrom } from "../../src/cli/catalog/inputs.ts";
import { folderWith, ROOT } from "../../src/cli/fixtures/cli.ts";
import { composeCatalog } from "../../src/lifecycle/catalog/compose.ts";
import { jsonLines } from "../../src/lifecycle/catalog/fixtures/catalogs.ts";
import { lintCatalog } from "../../src/lifecycle/catalog/lint.ts";
import { bundleCount, fetchBundle, loadCatalog, resolve } from "../../src/lifecycle/index.ts";
import { renderBundle } from "../../src/packaging/olm/render.ts";

const CORPUS = absolute(ROOT, process.env.SETPOINT_CORPUS || "../shared/corpus");
const TOPOLOGY = "rabbitmq-messaging-topology-operator";
const EXPECTED = [
  ["infinispan", 49, "2.5.14"],
  ["kube-green", 10, "0.7.1"],
  ["rabbitmq-cluster-operator", 26, "2.22.3"],
  [TOPOLOGY, 12, "1.19.3"],
] as const;
const catalogs = await Promise.all(
  EXPECTED.map(([name]) => loadCatalog({ path: join(CORPUS, "catalogs", `${name}.yaml`) }, { name })),
);
const versions = (choices) => choices.map(({ entry }) => entry.version);

it.each(EXPECTED)(
  "%s has %i bundles, and each of them installs and upgrades to its channel's head",
  (name, count, newest) => {
    const catalog = catalogs.find((each) => each.name === name);
    expect([catalog.problems, lintCatalog(catalog).problems, bundleCount(catalog)]).toEqual([[], [], count]);
    expect(versions(resolve({ package: name }, { catalogs, kubeVersion: "1.34.0" }).path)).toEqual([newest]);
    for (const { name: channel, entries } of catalog.packages.get(name).channels) {
      for (const { bundle } of entries) {
        expect(resolve({ package: name, channel, version: bundle.version }, { catalogs }).path[0].entry).toBe(
          bundle,
        );
        const { path } = resolve({ package: name, channel, current: bundle }, { catalogs });
        expect(path.at(-1)?.entry ?? bundle).toBe(entries[0].bundle);
      }
    }
  },
);

it("the topology operator brings in RabbitMQ's, from another catalog", () => {
  const { dependencies } = resolve({ package: TOPOLOGY }, { catalogs });
  expect(dependencies.map(({ entry }) => entry.name)).toEqual(["rabbitmq-cluster-operator.v2.22.3"]);
  expect(() => resolve({ package: TOPOLOGY, version: "1.19.3" }, { catalogs: catalogs.slice(3) })).toThrow(
    "needs the API rabbitmq.com/v1beta1 RabbitmqCluster, which no catalog has",
  );
});

it("the published bundles make a catalog, from which each comes back whole", async () => {
  const inputs = await inputsFrom(join(CORPUS, "bundles"), {});
  const { documents, problems } = composeCatalog(inputs);
  expect(problems).toEqual([]);
  for (const { bundle } of inputs) {
    const catalog = await loadCatalog({
      path: folderWith({ "all.json": jsonLines(documents.get(bundle.package)) }),
    });
    const listed = catalog.packages.get(bundle.package).channels.flatMap(({ entries }) => entries);
    const entry = listed.find((each) => each.bundle.name === bundle.name).bundle;
    const fetched = await fetchBundle({ entry, catalog, channel: "" });
    const objects = (each) => renderBundle(each, { namespace: "operators" }).map(({ object }) => object);
    expect(objects(fetched.bundle)).toEqual(objects(bundle));
  }
});
