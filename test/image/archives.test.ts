import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { folderWith } from "../../src/cli/fixtures/cli.ts";
import { readElf } from "../../src/packaging/image/elf.ts";
import { isWithin } from "../../src/packaging/image/folders.ts";
import { contentOf, MEDIA, measure } from "../../src/packaging/oci/content.ts";
import { extractImage, extractTar } from "../../src/packaging/oci/extract.ts";
import { assembleImage, hostPlatform, selectImage } from "../../src/packaging/oci/image.ts";
import { makeLayer } from "../../src/packaging/oci/layer.ts";
import { readArchive } from "../../src/packaging/oci/read-archive.ts";
import { formatReference, parseReference } from "../../src/packaging/oci/reference.ts";
import { writeArchive } from "../../src/packaging/oci/write-archive.ts";
import { SetpointError } from "../../src/wire/errors.ts";
import { type Entry, smallBase, smallImage, tarOf, unpacked } from "./fixtures/images.ts";

const DIGEST = `sha256:${"a".repeat(64)}`;
const link = (name: string, linkname: string): Entry => ({ name, linkname, type: "symlink" });
const sha = (bytes: string | Uint8Array) => createHash("sha256").update(bytes).digest("hex");

async function imageOf(...layers: Entry[][]) {
  const tars = await Promise.all(layers.map(async (entries) => contentOf(MEDIA.tar, [await tarOf(entries)])));
  const listed = tars.map((tar) => ({ ...tar, diffId: tar.descriptor.digest }));
  return assembleImage({ platform: hostPlatform(), layers: listed, settings: {} });
}

describe("references", () => {
  it.each([
    ["node", "docker.io/library/node:latest"],
    ["team/app:1.0", "docker.io/team/app:1.0"],
    ["index.docker.io/node:22", "docker.io/library/node:22"],
    ["localhost/app", "localhost/app:latest"],
    ["[::1]:5000/a/b_c:V1", "[::1]:5000/a/b_c:V1"],
    [`registry.test:5000/app@${DIGEST}`, `registry.test:5000/app@${DIGEST}`],
    [`app:1@${DIGEST}`, `docker.io/library/app:1@${DIGEST}`],
  ])("reads %s as Docker does", (text, full) => expect(formatReference(parseReference(text))).toBe(full));

  it.each(["", "App", "a:", "a//b", "a/../b", "https://r.test/a", "a@sha256:12", "r.test:99999/a", "a b"])(
    "refuses %j",
    (text) => expect(() => parseReference(text)).toThrow(/is not an image's name: /),
  );

  it("refuses any text that it cannot give back", () => {
    const text = fc.array(fc.constantFrom(...`a B 1 / : . - _ @ ? # % localhost @${DIGEST}`.split(" ")));
    const holds = (parts: string[]) => {
      let parsed;
      try {
        parsed = parseReference(parts.join(""));
      } catch (error) {
        expect(error).toBeInstanceOf(SetpointError);
        return;
      }
      expect(parseReference(formatReference(parsed))).toEqual(parsed);
    };
    fc.assert(fc.property(text, holds), { seed: 1, numRuns: 3000 });
  });
});

describe("unpacking", () => {
  it.each<[string, Entry[]]>([
    ["a parent", [{ name: "../escaped", body: "x" }]],
    ["a deep parent", [{ name: "a/../../../escaped", body: "x" }]],
    ["an absolute link", [link("a", "/")]],
    ["a link", [link("a", ".."), { name: "a/escaped", body: "x" }]],
    ["a link that only leads out through another", [link("b", "d/up/.."), link("d/up", "..")]],
    ["a hard link", [{ name: "a", type: "link", linkname: "../../escaped" }]],
  ])("refuses a way out by %s, and leaves nothing", async (_, entries) => {
    const folder = folderWith();
    const tar = await tarOf([{ name: "first", body: "x" }, ...entries]);
    await expect(extractTar([tar], join(folder, "out"), "a.tar")).rejects.toThrow(
      /^a.tar has an entry, ".*", that points outside its folder/,
    );
    expect(readdirSync(folder)).toEqual([]);
  });

  it("keeps every link of any layers inside the folder, or refuses them", async () => {
    const path = fc
      .array(fc.constantFrom("a", "b", "a", "b", "..", "", ".wh.a", ".wh...", ".wh..wh..opq"), {
        minLength: 1,
        maxLength: 3,
      })
      .map((steps) => steps.join("/") || ".");
    const type = fc.constantFrom("file", "directory", "symlink", "symlink", "link");
    const layers = fc.array(fc.array(fc.record({ name: path, type, linkname: path }), { maxLength: 3 }), {
      maxLength: 3,
    });
    const top = folderWith();
    const made: string[] = [];
    let runs = 0;
    const holds = async (entries: Entry[][]) => {
      const folder = join(top, String(runs++));
      await extractImage(await imageOf(...entries), folder).then(
        () => made.push(String(runs - 1)),
        (error) => expect(error).toBeInstanceOf(SetpointError),
      );
      const walk = (each: string): string[] =>
        readdirSync(each, { withFileTypes: true }).flatMap((entry) =>
          entry.isDirectory() ? walk(join(each, entry.name)) : join(each, entry.name),
        );
      const leaves = existsSync(folder) ? walk(folder).filter((leaf) => existsSync(leaf)) : [];
      expect(leaves.filter((leaf) => !isWithin(folder, realpathSync(leaf)))).toEqual([]);
    };
    await fc.assert(fc.asyncProperty(layers, holds), { seed: 2, numRuns: 400 });
    expect(readdirSync(top).sort()).toEqual(made.sort());
    expect(made.length).toBeGreaterThan(100);
  });

  it("applies layers in order, with their whiteouts and links", async () => {
    const folder = join(folderWith(), "out");
    const image = await imageOf(
      ["gone/x", "opaque/old", "kept", "usr/lib/one"].map((name) => ({ name, body: "1" })),
      [
        link("lib", "/usr/lib"),
        { name: "opaque/new" },
        { name: "opaque/.wh..wh..opq" },
        { name: ".wh.gone" },
      ],
      [
        { name: "lib/two", body: "2" },
        { name: "kept", body: "2" },
        { name: "hard", type: "link", linkname: "kept" },
      ],
    );
    await extractImage(image, folder);
    expect(readdirSync(folder)).toEqual(["hard", "kept", "lib", "opaque", "usr"]);
    expect(readdirSync(join(folder, "opaque"))).toEqual(["new"]);
    expect(readdirSync(join(folder, "lib"))).toEqual(["one", "two"]);
    expect(readFileSync(join(folder, "hard"), "utf8")).toBe("2");
  });

  it("refuses an archive past its limits, a cut one, and one that is no tar", async () => {
    const out = join(folderWith(), "out");
    const tar = await tarOf([{ name: "a", body: "x".repeat(3e6) }, { name: "b" }]);
    await expect(extractTar([gzipSync(tar)], out, "a", { bytes: 2 ** 20 })).rejects.toThrow(
      "more than 1 MiB",
    );
    await expect(extractTar([tar], out, "a", { entries: 1 })).rejects.toThrow("more than 1 entries");
    for (const bad of [
      tar.subarray(0, 2e6),
      gzipSync(tar).subarray(0, -6),
      Buffer.from("text".repeat(999)),
    ]) {
      await expect(extractTar([bad], out, "a")).rejects.toThrow(/^a is not a whole tar archive/);
    }
    await expect(extractTar([Buffer.from("28b52ffd00", "hex")], out, "a")).rejects.toThrow("zstd");
    expect(readdirSync(join(out, ".."))).toEqual([]);
  });
});

describe("archives", () => {
  it("gives back long names, links, modes and large files", async () => {
    const path = join(folderWith(), "a.tar");
    const long = `/${"ü long/".repeat(40)}file`;
    const layer = await makeLayer(
      new Map([
        [long, { content: "x".repeat(2e7) }],
        ["/short", { link: long }],
        ["/run", { file: import.meta.filename, executable: true }],
      ]),
    );
    const { manifest } = await assembleImage({ platform: hostPlatform(), layers: [layer], settings: {} });
    await writeArchive(path, manifest, { name: parseReference("a:1") });
    const { read, root } = await unpacked(path);
    expect(read("short").length).toBe(2e7);
    expect(statSync(join(root, "run")).mode & 0o100).toBe(0o100);
    expect((await readArchive(path, folderWith())).name).toBe("docker.io/library/a:1");
  });

  it("chooses a platform, and names those that there are", async () => {
    const base = await smallBase();
    expect((await unpacked(base, { os: "linux", architecture: "arm64" })).read("nodejs/bin/node")).toBe(
      "arm64",
    );
    await expect(unpacked(base, { os: "linux", architecture: "riscv64" })).rejects.toThrow(
      "has no image for linux/riscv64 (it has linux/amd64, linux/arm64, linux/s390x)",
    );
  });

  it("reads what an older Docker saves, where a repeated layer is a link, and checks it", async () => {
    const layer = await tarOf([{ name: "hello", body: "world" }]);
    const config = JSON.stringify({
      ...hostPlatform(),
      rootfs: { diff_ids: [0, 1].map(() => `sha256:${sha(layer)}`) },
    });
    const saved = [
      { Config: `${sha(config)}.json`, RepoTags: ["old:1"], Layers: ["1/layer.tar", "2/layer.tar"] },
    ];
    const path = join(folderWith(), "saved.tar.gz");
    const save = async (body: Uint8Array) => {
      const files = [{ name: "1/layer.tar", body }, link("2/layer.tar", "../1/layer.tar")];
      const documents = [
        { name: `${sha(config)}.json`, body: config },
        { name: "manifest.json", body: JSON.stringify(saved) },
      ];
      writeFileSync(path, gzipSync(await tarOf([...files, ...documents])));
    };
    await save(layer);
    expect((await unpacked(path)).read("hello")).toBe("world");
    expect((await readArchive(path, folderWith())).name).toBe("old:1");
    await save(await tarOf([{ name: "hello", body: "other" }]));
    await expect(unpacked(path)).rejects.toThrow("has a wrong digest");
  });

  it("reads nothing outside a layout's folder", async () => {
    const manifest = JSON.stringify([{ Config: "../beside.json", Layers: [] }]);
    const top = folderWith({ "beside.json": "{}", "layout/manifest.json": manifest });
    await expect(readArchive(join(top, "layout"), top)).rejects.toThrow("points outside its folder");
  });

  it("keeps the old file when a layer turns out to be damaged", async () => {
    const top = folderWith({ "old.tar": "old" });
    const image = await smallImage();
    await writeArchive(join(top, "a.tar"), image.manifest, { name: parseReference("a") });
    await extractTar([readFileSync(join(top, "a.tar"))], join(top, "layout"), "a.tar");
    const { digest, size } = image.layers[0]!.descriptor;
    writeFileSync(join(top, "layout/blobs", digest.replace(":", "/")), Buffer.alloc(size));
    const damaged = await readArchive(join(top, "layout"), top);
    const found = await measure([Buffer.alloc(size)]);
    await expect(writeArchive(join(top, "old.tar"), damaged, { name: parseReference("a") })).rejects.toThrow(
      `wrong digest: expected ${digest} (${size} bytes), but got ${found.digest}`,
    );
    await expect(extractImage(await selectImage(damaged), join(top, "out"))).rejects.toThrow(SetpointError);
    expect(readdirSync(top)).toEqual(["a.tar", "layout", "old.tar"]);
    expect(readFileSync(join(top, "old.tar"), "utf8")).toBe("old");
  });
});

it.runIf(process.platform === "linux")("reads a program's headers, however they are damaged", () => {
  expect(readElf("/bin/cat")).toMatchObject({
    architecture: hostPlatform().architecture,
    loader: expect.stringContaining("/ld-"),
    needed: expect.arrayContaining([expect.stringMatching(/^libc\./)]),
  });
  const [original, path] = [readFileSync("/bin/cat").subarray(0, 65_536), join(folderWith(), "program")];
  const changes = fc.array(fc.tuple(fc.nat(800), fc.nat(255)), { minLength: 20, maxLength: 60 });
  const holds = (edits: [number, number][], cut: number) => {
    const bytes = Buffer.from(original);
    for (const [at, value] of edits) bytes[at] = value;
    writeFileSync(path, bytes.subarray(0, bytes.length - cut));
    expect(() => readElf(path)).not.toThrow();
  };
  fc.assert(fc.property(changes, fc.nat(original.length), holds), { seed: 3, numRuns: 500 });
});
