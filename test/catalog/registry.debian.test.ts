import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, it } from "vitest";
import { folderWith, setpoint, start } from "../../src/cli/fixtures/cli.ts";
import { shippedOperators } from "../../src/cli/load/shipped.ts";
import { bundleFiles, jsonLines, pkg } from "../../src/lifecycle/catalog/fixtures/catalogs.ts";
import { fetchBundle, loadCatalog, remoteSource, resolve } from "../../src/lifecycle/index.ts";
import { loadBundle } from "../../src/lifecycle/sources/bundles.ts";
import { contentOf, MEDIA } from "../../src/packaging/oci/content.ts";
import { assembleImage, assembleIndex } from "../../src/packaging/oci/image.ts";
import { parseReference } from "../../src/packaging/oci/reference.ts";
import { pullImage, pushImage } from "../../src/packaging/oci/registry.ts";
import { debianPrograms } from "../../src/testing/programs/debian.ts";
import { type Entry, smallBase, tarOf } from "../image/fixtures/images.ts";
import { PASSWORD, startRegistry, USER } from "../image/fixtures/registry.ts";

const debian = await debianPrograms({ packages: ["docker-registry", "skopeo"] });
const CONFIGS = { "operators.operatorframework.io.index.configs.v1": "/configs" };
const text = (name: string, spec = {}) => jsonLines(pkg(name, { "1.0.0": spec }));
const first = async (name: string, catalog) =>
  resolve({ package: name }, { catalogs: [await catalog] }).path[0];

async function layerOf(tar: Uint8Array) {
  return {
    ...(await contentOf(MEDIA.gzip, [gzipSync(tar)])),
    diffId: `sha256:${createHash("sha256").update(tar).digest("hex")}`,
  };
}

/** Pushes an index for two platforms, as catalogs are published. */
async function publish(image: string, Labels: Record<string, string>, ...tars: (Entry[] | Uint8Array)[]) {
  const layers = await Promise.all(
    tars.map(async (tar) => layerOf(Array.isArray(tar) ? await tarOf(tar) : tar)),
  );
  const images = ["amd64", "arm64"].map((architecture) =>
    assembleImage({ platform: { os: "linux", architecture }, layers, settings: { Labels } }),
  );
  await pushImage(await assembleIndex(await Promise.all(images)), parseReference(image));
  return { image, layers };
}

it("publishes bundles and their catalog, which a pull secret then reads by digest", async () => {
  const { host } = await startRegistry(debian, "token");
  const dockerConfig = JSON.stringify({ auths: { [host]: { auth: btoa(`${USER}:${PASSWORD}`) } } });
  const cwd = folderWith({
    ...bundleFiles("shop", "1.0.0", { folder: "old" }),
    ...bundleFiles("shop", "2.0.0", { folder: "new", spec: { replaces: "shop.v1.0.0" } }),
    "docker/config.json": dockerConfig,
  });
  const run = async (...args: string[]) => {
    const { code, stdout, stderr } = await setpoint(["catalog", ...args], {
      cwd,
      env: { DOCKER_CONFIG: join(cwd, "docker") },
    }).ended;
    expect(code, stderr).toBe(0);
    return stdout.trim();
  };
  const old = await run("push", "old", `${host}/team/old:1`);
  await run("build", `${host}/team/old:1`, "new", "--repository", `${host}/team`);
  const pushed = await run("push", "catalog", `${host}/team/catalog:latest`);

  const { source, access } = remoteSource({ image: `${host}/team/catalog:latest` }, { dockerConfig });
  const catalog = await loadCatalog(source, access);
  expect(`${host}/team/catalog:latest@${catalog.digest}`).toBe(pushed);
  const entries = catalog.packages.get("shop")?.channels[0].entries ?? [];
  expect(entries.map(({ bundle }) => bundle.image)).toEqual([
    expect.stringContaining("/team/shop-bundle@sha256:"),
    old.replace(":1@", "@"),
  ]);
  expect((await fetchBundle(await first("shop", catalog))).bundle.name).toBe("shop.v2.0.0");
  await expect(loadCatalog(source, remoteSource(source).access)).rejects.toThrow("no credentials were found");

  const inspect = [
    "--insecure-policy",
    "inspect",
    "--tls-verify=false",
    "--creds",
    `${USER}:${PASSWORD}`,
    `docker://${host}/team/shop-bundle:v2.0.0`,
  ];
  const { stdout } = await start(debian.path("skopeo"), inspect, { env: { ...debian.env, HOME: cwd } }).ended;
  expect(JSON.parse(stdout).Labels).toMatchObject({
    "operators.operatorframework.io.bundle.package.v1": "shop",
  });
});

it("publishes the built-in catalog, with an image for each operator", async () => {
  const [{ host }, cwd] = [await startRegistry(debian), folderWith()];
  const args = ["catalog", "build", "builtin", "--repository", `${host}/team`, "--base", await smallBase()];
  // The meter's native add-on is installed for this machine alone.
  const platform = `linux/${process.arch === "x64" ? "amd64" : process.arch}`;
  const { code, stderr } = await setpoint([...args, "--platform", platform], { cwd }).ended;
  expect(code, stderr).toBe(0);
  const catalog = await loadCatalog({ path: join(cwd, "catalog") });
  expect(catalog.packages.size).toBe(shippedOperators().size);
  const { bundle } = await fetchBundle(await first("etcd-operator", catalog));
  const { image } = bundle.csv.spec.install.spec.deployments[0].spec.template.spec.containers[0];
  expect(image).toBe(
    `${host}/team/etcd-operator:v${bundle.version}@${(await pullImage(parseReference(image))).descriptor.digest}`,
  );
});

it("reads an image laid out as opm's, and refuses those that are not sound", async () => {
  const { host, data } = await startRegistry(debian);
  const base: Entry[] = [
    { name: "bin/opm", body: "\x7fELF" },
    { name: "bin/alias", type: "link", linkname: "bin/opm" },
    { name: "etc/localtime", type: "symlink", linkname: "/usr/share/zoneinfo/UTC" },
    { name: "configs/gone/catalog.json", body: text("gone") },
  ];
  const top = [
    { name: "configs/.wh.gone" },
    { name: "./configs/app/catalog.json", body: text("app", { image: `${host}/bundle` }) },
    { name: "tmp/cache/cache/packages.json", body: text("cached") },
  ];
  const { image, layers } = await publish(`${host}/catalog`, CONFIGS, base, top);
  const catalog = await loadCatalog({ image });
  expect([[...catalog.packages.keys()], catalog.problems]).toEqual([["app"], []]);

  const files = Object.entries(bundleFiles("app", "6.6.6")).map(([name, body]) => ({ name, body }));
  await publish(`${host}/bundle`, {}, files);
  await expect(fetchBundle(await first("app", catalog))).rejects.toThrow(
    /lists app 1.0.0, but .* holds app 6.6.6/,
  );
  await expect(loadCatalog({ image: `${host}/bundle` })).rejects.toThrow("is not a catalog's image");
  await expect(loadBundle(await publish(`${host}/no-csv`, {}, files.slice(1)))).rejects.toThrow(
    "has no ClusterServiceVersion",
  );
  for (const entry of [
    { name: "configs/../../evil" },
    { name: "configs/a", type: "symlink", linkname: "../../etc/passwd" },
  ] as Entry[])
    await expect(loadCatalog(await publish(`${host}/escapes`, CONFIGS, [entry]))).rejects.toThrow(
      "points outside its folder",
    );

  // A header that promises 8 GiB.
  const huge = Buffer.from(await tarOf([{ name: "configs/a.json" }]));
  huge.write("77777777777", 124);
  huge.fill(" ", 148, 156).write(
    `${huge
      .subarray(0, 512)
      .reduce((sum, byte) => sum + byte)
      .toString(8)
      .padStart(6, "0")}\0`,
    148,
  );
  const oversized = await publish(`${host}/huge`, CONFIGS, huge);
  await expect(loadCatalog(oversized)).rejects.toThrow("unpacks to more than 4096 MiB");
  await expect(loadBundle(oversized)).rejects.toThrow("unpacks to more than 256 MiB");

  // The tag moves on; the pin does not.
  await publish(image, CONFIGS, [{ name: "configs/next.json", body: text("next") }]);
  const pinned = { image, digest: catalog.digest };
  expect([...(await loadCatalog(pinned)).packages.keys()]).toEqual(["app"]);
  const hex = layers[1].descriptor.digest.slice(7);
  const blob = join(data, "docker/registry/v2/blobs/sha256", hex.slice(0, 2), hex, "data");
  // Its time stamp, which gzip does not check.
  writeFileSync(blob, readFileSync(blob).fill(1, 4, 5));
  await expect(loadCatalog(pinned)).rejects.toThrow("has a wrong digest");
  expect((await loadCatalog(pinned, { previous: catalog })).packages).toBe(catalog.packages);
});
