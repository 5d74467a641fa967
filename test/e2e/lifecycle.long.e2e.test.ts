import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { Deployment, Pod } from "setpoint/kinds";
import { untilCondition, untilReady } from "setpoint/testing";
import { expect, onTestFinished, test } from "vitest";
import { busyEtcd, OPERATOR } from "../../operators/etcd/fixtures/rig.ts";
import etcd from "../../operators/etcd/operator.ts";
import { LONG, spaceFor } from "../../operators/fixtures/e2e.ts";
import { Catalog, Installation } from "../../operators/lifecycle/operator.ts";
import { folderWith, setpoint } from "../../src/cli/fixtures/cli.ts";
import { bundleOf } from "../../src/packaging/formats/bundle/bundle.ts";
import { readYaml, writeYaml } from "../../src/wire/yaml.ts";
import { commandsFor } from "./fixtures/deploying.ts";
import { e2eCluster } from "./fixtures/pods.ts";

const cluster = await e2eCluster();
const { client } = cluster;
const { cli, deploy } = commandsFor(cluster);
const { name } = etcd;

async function succeeds(running: ReturnType<typeof cli>) {
  const { code, stderr } = await running;
  expect(code, stderr).toBe(0);
}

/** A registry in a Pod, with its address for the cluster and its address for us. */
async function startRegistry(here) {
  const containers = [
    { name: "main", image: "registry:2", readinessProbe: { tcpSocket: { port: 5000 }, periodSeconds: 1 } },
  ];
  await here.create(Pod, {
    metadata: { name: "registry" },
    spec: { containers, terminationGracePeriodSeconds: 1 },
  });
  const { status } = await untilReady(here, Pod, "registry", LONG);
  const door = createServer((socket) => {
    here
      .portForward("registry", 5000)
      .then((far) => pipeline(socket, far, socket))
      .catch(() => socket.destroy());
  }).listen(0, "127.0.0.1");
  await once(door, "listening");
  onTestFinished(() => void door.close());
  return { inside: `${status.podIP}:5000`, outside: `127.0.0.1:${(door.address() as AddressInfo).port}` };
}

test("the etcd operator comes from a catalog, and is upgraded, rolled back and held while a cluster serves writes", async (context) => {
  const image =
    (await client.get(Deployment, name, { namespace: OPERATOR })).spec?.template.spec?.containers[0].image ??
    "";
  const home = await cluster.namespace();
  const here = home.client;
  await deploy("etcd", "--remove");
  onTestFinished(async () => {
    await cli("uninstall", name, "-n", home.name);
    await client.deleteAll(Catalog, { fields: "metadata.name=e2e" });
    await deploy("etcd", "--image", image);
  }, 300_000);

  const { inside, outside } = await startRegistry(here);
  const bundles: string[] = [];
  const publish = async (version: string, replaces?: string, edit = (_install) => {}) => {
    const files = bundleOf(
      etcd,
      { image },
      { version, replaces, skipRange: `<${version}`, channels: ["stable"], samples: [] },
    );
    const path = `manifests/${name}.clusterserviceversion.yaml`;
    const [csv] = readYaml(files[path], path) as { spec: { install: { spec: object } } }[];
    edit(csv.spec.install.spec);
    bundles.push(folderWith({ ...files, [path]: writeYaml([csv]) }));
    const out = folderWith();
    await succeeds(
      setpoint(["catalog", "build", ...bundles, "--repository", `${outside}/team`, "--out", out]).ended,
    );
    const listing = join(out, name, "catalog.json");
    writeFileSync(listing, readFileSync(listing, "utf8").replaceAll(outside, inside));
    await succeeds(setpoint(["catalog", "push", out, `${outside}/catalog:latest`]).ended);
  };
  const reaches = (reason: string) => {
    const status = reason === "UpToDate" ? "True" : "False";
    return untilCondition(here, Installation, name, { type: "UpToDate", status, reason }, LONG);
  };

  await publish("1.0.0");
  const source = { image: `${inside}/catalog:latest`, insecure: true };
  await client.create(Catalog, { metadata: { name: "e2e" }, spec: { source, interval: "2s" } });
  await succeeds(cli("install", name, "-n", home.name, "--adopt", "--settle", "3s"));
  const space = await spaceFor(cluster, context);
  const rig = await busyEtcd(space, context, { replicas: 3 });
  const members = async () => (await rig.settled()).map(({ metadata }) => metadata.uid).sort();
  const before = await members();

  await publish("1.1.0", "1.0.0");
  await reaches("Changing");
  expect((await reaches("UpToDate")).status).toMatchObject({ version: "1.1.0", previousVersion: "1.0.0" });
  await rig.expectWhole();

  await here.patch(Installation, name, { spec: { timeout: "20s" } });
  await publish("1.2.0", "1.1.0", ({ deployments }) =>
    deployments[0].spec.template.spec.containers[0].args.push("--no-such-flag"),
  );
  expect(JSON.stringify((await reaches("RolledBack")).status?.conditions)).toContain(
    "1.2.0 did not become healthy",
  );
  expect((await untilReady(here, Installation, name, LONG)).status?.version).toBe("1.1.0");

  await publish("2.0.0", "1.2.0", ({ permissions }) =>
    permissions[0].rules.push({ apiGroups: [""], resources: ["nodes"], verbs: ["delete"] }),
  );
  expect((await reaches("AwaitingApproval")).status).toMatchObject({
    version: "1.1.0",
    plan: { to: "2.0.0", newPermissions: [expect.stringContaining("may delete nodes")] },
  });
  await rig.expectWhole();
  expect(await members()).toEqual(before);
}, 900_000);
