import { createHash } from "node:crypto";
import { readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, it, onTestFinished, vi } from "vitest";
import { folderWith, write } from "../../src/cli/fixtures/cli.ts";
import { composeCatalog } from "../../src/lifecycle/catalog/compose.ts";
import { bundleFiles, jsonLines, pkg } from "../../src/lifecycle/catalog/fixtures/catalogs.ts";
import { fetchBundle, loadCatalog, remoteSource, resolve } from "../../src/lifecycle/index.ts";
import { loadBundle } from "../../src/lifecycle/sources/bundles.ts";
import { bundleFilesIn } from "../../src/lifecycle/sources/images.ts";
import { parseSource } from "../../src/lifecycle/sources/source.ts";
import { readBundleFolder } from "../../src/packaging/olm/folder.ts";
import { serve, tarOf } from "../image/fixtures/images.ts";

const text = (name: string) => jsonLines(pkg(name, { "1.0.0": {} }));
const sha256 = (content) => createHash("sha256").update(content).digest("hex");
const namesIn = async (...args: Parameters<typeof loadCatalog>) => [
  ...(await loadCatalog(...args)).packages.keys(),
];
const archive = async (files: Record<string, string>) =>
  gzipSync(await tarOf(Object.entries(files).map(([name, body]) => ({ name, body }))));
const urlOf = async (body) => `http://${(await serve((_, response) => response.end(body))).host}/all`;

it("reads a folder, less what is hidden or ignored, and reports what is not a catalog's", async () => {
  const path = folderWith({
    ".indexignore": "\uFEFF*.md \r\nold/\r\n",
    ".git/config": "[core",
    "a/catalog.json": text("a"),
    "a/README.md": "[",
    "b/.indexignore": "!kept.md",
    "b/kept.md": text("b"),
    "notes.txt": "Hello",
    "old/catalog.json": text("old"),
  });
  const { packages, problems, digest } = await loadCatalog({ path });
  expect([...packages.keys()]).toEqual(["a", "b"]);
  expect(problems).toEqual([{ message: "notes.txt:1: a document has no schema: add one." }]);
  const listing = `${sha256(text("a"))}  a/catalog.json\n${sha256(text("b"))}  b/kept.md\n${sha256("Hello")}  notes.txt\n`;
  expect(digest).toBe(`sha256:${sha256(listing)}`);

  write(path, { "notes.txt": "Hullo" });
  await expect(loadCatalog({ path, digest })).rejects.toThrow("has a wrong digest");
  symlinkSync(join(folderWith({ secret: "x" }), "secret"), join(path, "link.json"));
  await expect(loadCatalog({ path })).rejects.toThrow("link.json is a link out of the folder");
});

it("pins and ships every file of a bundle that is installed, whatever .indexignore says", async () => {
  const path = folderWith({ ...bundleFiles("app", "1.0.0", { folder: "." }), ".indexignore": "extra.yaml" });
  const { digest } = await loadBundle({ path });
  write(path, { "manifests/extra.yaml": "{ apiVersion: v1, kind: ConfigMap, metadata: { name: a } }" });
  await expect(loadBundle({ path, digest })).rejects.toThrow("has a wrong digest");
  expect(Object.keys(bundleFilesIn(path, "app"))).toContain("manifests/extra.yaml");
});

it("lets .indexignore hide everything and then bring files back, as opm's own example does", async () => {
  const path = folderWith({
    ".indexignore": "**/*\n!*.json\n**/objects/*.json\n",
    "a/deep/catalog.json": text("a"),
    "a/objects/b.json": text("b"),
    "c/catalog.txt": text("c"),
  });
  expect(await namesIn({ path })).toEqual(["a"]);
});

it("reads a URL as a stream, gzipped or as an archive, and leaves no file behind", async () => {
  const scratch = folderWith();
  vi.stubEnv("TMPDIR", scratch);
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const body of [text("a"), gzipSync(text("a")), await archive({ "top/a/catalog.json": text("a") })]) {
    const url = await urlOf(body);
    expect(await namesIn(parseSource(`${url}@sha256:${sha256(body)}`))).toEqual(["a"]);
    await expect(loadCatalog({ url, digest: `sha256:${sha256("other")}` })).rejects.toThrow(
      "has a wrong digest",
    );
  }
  const url = await urlOf(await archive(bundleFiles("app", "1.0.0", { folder: "app-1.0.0" })));
  expect((await loadBundle({ url })).bundle.name).toBe("app.v1.0.0");
  await expect(loadBundle({ url: await urlOf(await archive({ "../evil": "x" })) })).rejects.toThrow(
    "points outside its folder",
  );
  await expect(loadCatalog({ url: await urlOf(gzipSync(text("a")).subarray(0, 60)) })).rejects.toThrow(
    "not a whole gzip file",
  );
  expect(readdirSync(scratch)).toEqual([]);
});

it("explains what a server does wrong, without the URL's token", async () => {
  const { host } = await serve(({ url }, response) => {
    if (url?.startsWith("/moved")) response.writeHead(302, { location: "/here" }).end();
    else if (url === "/here") response.end(text("a"));
    else if (url?.startsWith("/loop")) response.writeHead(302, { location: "/loop" }).end();
    else if (url?.startsWith("/file")) response.writeHead(302, { location: "file:///catalog.json" }).end();
    else if (url?.startsWith("/huge")) response.writeHead(200, { "content-length": 2 ** 33 }).write("{");
    else if (url?.startsWith("/cut"))
      response.writeHead(200, { "content-length": 9999 }).write(text("a"), () => response.destroy());
    else if (!url?.startsWith("/silent")) response.writeHead(404).end();
  });
  const from = (path: string, options = {}) =>
    namesIn({ url: `http://${host}/${path}?token=hunter2` }, options);
  expect(await from("moved")).toEqual(["a"]);
  await expect(from("gone")).rejects.toThrow(`Cannot fetch http://${host}/gone (404): check the URL`);
  await expect(from("loop")).rejects.toThrow("redirects more than 5 times");
  await expect(from("file")).rejects.toThrow("redirects to an address that is not HTTPS");
  await expect(from("huge")).rejects.toThrow("is larger than 4096 MiB");
  await expect(from("cut")).rejects.toThrow(`Cannot fetch http://${host}/cut (aborted`);
  await expect(from("silent", { silenceMs: 50 })).rejects.toThrow("no answer");
});

it("takes an embedded bundle from the catalog, unless it has changed since", async () => {
  const catalogOf = (spec = {}) => {
    const bundle = readBundleFolder(folderWith(bundleFiles("app", "1.0.0", { spec })));
    return { "catalog.json": jsonLines([...composeCatalog([{ bundle }]).documents.values()]) };
  };
  const path = folderWith(catalogOf());
  const [choice] = resolve({ package: "app" }, { catalogs: [await loadCatalog({ path })] }).path;
  const { bundle } = await fetchBundle(choice);
  expect([bundle.name, bundle.manifests.map(({ object }) => object.data)]).toEqual([
    "app.v1.0.0",
    [{ version: "1.0.0" }],
  ]);
  write(path, catalogOf({ displayName: "Swapped" }));
  await expect(fetchBundle(choice)).rejects.toThrow("has changed app.v1.0.0 since it was read");
});

it("in a Pod, does not connect to its own ports for a resource's author", async () => {
  const { host, server } = await serve((_, response) => response.end(text("a")));
  const connected = vi.fn();
  server.on("connection", connected);
  const env = { KUBERNETES_SERVICE_HOST: "kubernetes.invalid" };
  const hosts = [
    host,
    host.replace("127.0.0.1", "localhost"),
    host.replace("127.0.0.1", "[::ffff:127.0.0.1]"),
  ];
  for (const named of [...hosts.map((each) => ({ url: `http://${each}/` })), { image: `${host}/catalog` }]) {
    const { source, access } = remoteSource(named, { env });
    await expect(loadCatalog(source, access)).rejects.toThrow("may not name the local address");
  }
  expect(connected).not.toHaveBeenCalled();
  const { source, access } = remoteSource({ url: `http://${host}/` }, { env: {} });
  expect(await namesIn(source, access)).toEqual(["a"]);
});

it("does not lend this process's logins to a resource's author", async () => {
  const logins = [];
  const { host } = await serve(({ headers }, response) => {
    if (headers.authorization) logins.push(headers.authorization);
    response.writeHead(401, { "www-authenticate": "Basic" }).end();
  });
  const env = {
    DOCKER_CONFIG: folderWith({
      "config.json": JSON.stringify({ auths: { [host]: { auth: btoa("me:pw") } } }),
    }),
  };
  const { source, access } = remoteSource({ image: `${host}/catalog` }, { env });
  await expect(loadCatalog(source, access)).rejects.toThrow("no credentials were found");
  expect(logins).toEqual([]);
  await expect(loadCatalog(source, { env })).rejects.toThrow("(401)");
  expect(logins).toHaveLength(1);
});

it("tells an image from a mistyped folder", () => {
  expect(parseSource("quay.io/team/catalog:v1")).toEqual({ image: "quay.io/team/catalog:v1" });
  expect(parseSource("docker://team/catalog")).toEqual({ image: "team/catalog" });
  for (const typo of ["catalgo", "out/catalog", "./out.d/catalog", "../catalog.json"])
    expect(() => parseSource(typo)).toThrow("There is no file or folder");
  expect(() => parseSource("quay.io/a@sha256:abc")).toThrow("is no digest");
});
