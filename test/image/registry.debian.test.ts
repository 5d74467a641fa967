import { chmodSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { folderWith, setpoint, start } from "../../src/cli/fixtures/cli.ts";
import { Deployment } from "../../src/kinds/index.ts";
import { selectImage } from "../../src/packaging/oci/image.ts";
import { readArchive } from "../../src/packaging/oci/read-archive.ts";
import { parseReference } from "../../src/packaging/oci/reference.ts";
import { pullImage, pushImage } from "../../src/packaging/oci/registry.ts";
import { saveImage } from "../../src/packaging/oci/save.ts";
import { testCluster } from "../../src/testing/index.ts";
import { debianPrograms } from "../../src/testing/programs/debian.ts";
import { build, built, HOST, operatorWith, smallBase, smallIndex, unpacked } from "./fixtures/images.ts";
import { PASSWORD, REFRESH_TOKEN, startRegistry, USER } from "./fixtures/registry.ts";

const debian = await debianPrograms({ packages: ["docker-registry", "skopeo"] });
const project = () => folderWith({ "operator.ts": operatorWith() });
const dockerWith = (config: object) => ({
  DOCKER_CONFIG: folderWith({ "config.json": JSON.stringify(config) }),
});
const login = (host: string, password = PASSWORD) =>
  dockerWith({ auths: { [host]: { auth: btoa(`${USER}:${password}`) } } });

/** Paths are from `cwd`, since skopeo reads a colon in one as a tag. */
async function skopeo(cwd: string, ...args: string[]) {
  const all = ["--insecure-policy", "--tmpdir", cwd, ...args];
  const { code, stdout, stderr } = await start(debian.path("skopeo"), all, {
    cwd,
    env: { ...debian.env, HOME: cwd },
  }).ended;
  expect([code, stderr]).toEqual([0, ""]);
  return stdout;
}

it("pulls a base and pushes an index, which skopeo reads from the registry and from the archive", async () => {
  const [{ host, log }, cwd] = [await startRegistry(debian), project()];
  // As Docker's own formats, which many bases use.
  const base = [`oci-archive:${await smallBase()}`, `docker://${host}/base:1`];
  await skopeo(cwd, "copy", "--all", "--format", "v2s2", "--dest-tls-verify=false", ...base);
  const args = ["--push", "-t", `${host}/team/demo:1`, "--out", "demo.tar"];
  const pushed = await build(cwd, `${host}/base:1`, args);
  expect(pushed).toMatchObject({ code: 0 });

  for (const source of [["--tls-verify=false", `docker://${host}/team/demo:1`], ["oci-archive:demo.tar"]]) {
    for (const Architecture of ["amd64", "arm64"]) {
      const seen = JSON.parse(await skopeo(cwd, "--override-arch", Architecture, "inspect", ...source));
      expect(seen).toMatchObject({ Architecture, Digest: pushed.stdout.trim().split("@")[1] });
    }
  }
  await skopeo(cwd, "copy", "--all", "--src-tls-verify=false", `docker://${host}/team/demo:1`, "oci:layout");
  expect((await unpacked(join(cwd, "layout"))).read("opt/setpoint/sbom.cdx.json")).toContain(
    `${host}/base:1`,
  );

  const uploads = () => log.all.match(/"POST \/v2\/team/g)?.length;
  const before = uploads();
  expect(before).toBeGreaterThan(0);
  expect((await build(cwd, `${host}/base:1`, args)).stdout).toBe(pushed.stdout);
  expect(uploads()).toBe(before);
});

it("deploys a pushed image by the digest that the registry holds", async () => {
  const [{ host }, cwd, cluster] = [await startRegistry(debian), project(), await testCluster()];
  onTestFinished(() => cluster.stop());
  const [{ client, name }, tag] = [await cluster.namespace(), `${host}/team/demo:1`];
  // With no replicas, so that no nodes are needed.
  const flags = [
    "--kubeconfig",
    cluster.kubeconfig,
    "-n",
    name,
    "--watch-namespace",
    name,
    "--replicas",
    "0",
  ];
  const deployed = await setpoint(["deploy", ".", ...flags, "--base", await smallBase(), "--tag", tag], {
    cwd,
  }).ended;
  expect(deployed.code, deployed.stderr).toBe(0);
  const { Digest } = JSON.parse(await skopeo(cwd, "inspect", "--tls-verify=false", `docker://${tag}`));
  const { spec } = await client.get(Deployment, "demo");
  expect(spec?.template.spec?.containers[0].image).toBe(`${tag}@${Digest}`);
});

it("pushes this machine's Node with a password over TLS, from Docker's file or a helper", async () => {
  const [{ host, ca }, cwd, base] = [await startRegistry(debian, "basic"), project(), await smallBase()];
  const push = (env: object, from = base) =>
    build(cwd, from, ["--push", "-t", `${host}/demo:1`], { NODE_EXTRA_CA_CERTS: ca, ...env });
  expect((await push({ ...login(host), NODE_EXTRA_CA_CERTS: undefined })).stderr).toContain(
    "NODE_EXTRA_CA_CERTS",
  );
  expect((await push({})).stderr).toContain(`no credentials were found, so run "docker login ${host}"`);
  expect(await push(login(host, "wrong"))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/\(401.*again/),
  });
  expect(await push(login(host), "local")).toMatchObject({ code: 0 });

  const from = ["--src-tls-verify=false", `--src-creds=${USER}:${PASSWORD}`, `docker://${host}/demo:1`];
  await skopeo(cwd, "copy", ...from, "oci:layout");
  const { root, main } = await unpacked(join(cwd, "layout"));
  expect((await start(join(root, "usr/local/bin/node"), [main, "--help"]).ended).stdout).toContain(
    "operator demo",
  );

  const answer = JSON.stringify({ Username: USER, Secret: PASSWORD });
  const PATH = folderWith({ "docker-credential-test": `#!/bin/sh\necho '${answer}'` });
  chmodSync(join(PATH, "docker-credential-test"), 0o755);
  expect(await push({ ...dockerWith({ credsStore: "test" }), PATH })).toMatchObject({ code: 0 });
});

it("trades a password or a refresh token for bearer tokens, and pulls what is public with neither", async () => {
  const [{ host }, index] = [await startRegistry(debian, "token"), await smallIndex()];
  const [open, closed] = [parseReference(`${host}/public/base:1`), parseReference(`${host}/private/base:1`)];
  const nobody = { env: dockerWith({}) };
  const refresh = { env: dockerWith({ auths: { [host]: { identitytoken: REFRESH_TOKEN } } }) };
  await expect(pushImage(index, open, nobody)).rejects.toThrow(/Cannot push .*\(401.*no credentials/);
  await expect(pushImage(index, open, { env: login(host, "wrong") })).rejects.toThrow(/Cannot push .*\(401/);
  await pushImage(index, open, { env: login(host) });
  await pushImage(await pullImage(open, nobody), closed, refresh);
  await expect(pullImage(closed, nobody)).rejects.toThrow(/Cannot pull .*\(401/);
  expect((await pullImage(closed, refresh)).descriptor).toEqual(index.descriptor);
  await expect(pullImage({ ...open, tag: "absent" }, nobody)).rejects.toThrow(
    "(404, manifest unknown): check the name",
  );
});

it("saves one platform of an image, by tag or by digest", async () => {
  const [{ host }, index, cwd] = [await startRegistry(debian), await smallIndex(), folderWith()];
  await pushImage(index, parseReference(`${host}/base:1`));
  for (const name of [`${host}/base:1`, `${host}/base@${index.descriptor.digest}`]) {
    await saveImage(name, join(cwd, "saved.tar"));
    expect((await readArchive(join(cwd, "saved.tar"), cwd)).name).toBe(name);
    expect(`linux/${JSON.parse(await skopeo(cwd, "inspect", "oci-archive:saved.tar")).Architecture}`).toBe(
      HOST,
    );
  }
  expect((await readArchive(join(cwd, "saved.tar"), cwd)).descriptor.digest).toBe(index.descriptor.digest);
});

it("builds on what Docker saves, and makes what Docker loads", async () => {
  const cwd = project();
  await skopeo(cwd, "copy", `oci-archive:${await smallBase()}`, "docker-archive:saved.tar:saved:1");
  expect(`linux/${(await built(cwd, "saved.tar")).read("nodejs/bin/node")}`).toBe(HOST);
  await build(cwd, "saved.tar");
  expect(JSON.parse(await skopeo(cwd, "inspect", "--config", "docker-archive:demo.tar")).config.User).toBe(
    "65532:65532",
  );
});

it("writes and tags nothing when a layer of the base has a wrong digest", async () => {
  const [{ host, data }, index, cwd] = [await startRegistry(debian), await smallIndex(), project()];
  await pushImage(index, parseReference(`${host}/base:1`));
  const hex = (await selectImage(index)).layers[0]!.descriptor.digest.slice("sha256:".length);
  const stored = join(data, "docker/registry/v2/blobs/sha256", hex.slice(0, 2), hex, "data");
  writeFileSync(stored, readFileSync(stored).reverse());
  for (const args of [[], ["--push", "-t", `${host}/demo:1`]]) {
    const result = await build(cwd, `${host}/base:1`, args);
    expect(result).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`wrong digest: expected sha256:${hex}`),
    });
  }
  expect(readdirSync(cwd)).toEqual(["operator.ts"]);
  await expect(pullImage(parseReference(`${host}/demo:1`))).rejects.toThrow("(404");
});
