import { randomBytes } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { startGit } from "../../../examples/fixtures/git.ts";
import { allowedUrl, Repository } from "../../../examples/gitops/git.ts";
import { GitSync } from "../../../examples/gitops/kind.ts";
import { render } from "../../../examples/gitops/render.ts";
import { Programs } from "../../../src/engines/index.ts";
import { createAuthority, issueCertificate } from "../../../src/wire/certificates.ts";

const authority = await createAuthority({ name: "test", lifetime: "1h" });
const identity = await issueCertificate(authority, { name: "git", lifetime: "1h", hosts: ["127.0.0.1"] });
const [server, secure] = [await startGit(afterAll), await startGit(afterAll, identity)];
vi.stubEnv("GIT_SERVERS", `${server.origin},${secure.origin}`);
const programs = new Programs({ concurrency: 4 });

async function fetched(
  { url },
  { ref = "main", path = ".", secret = {} } = {},
  use = (checkout) => checkout,
) {
  await using work = await programs.open();
  const data = Object.fromEntries(Object.entries(secret).map(([key, text]) => [key, btoa(text)]));
  const repository = new Repository(work, url, data);
  return await use(await repository.checkOut(await repository.head(ref), path), work);
}

function holding(files) {
  const repository = server.repository();
  repository.commit(files);
  return repository;
}

const objectsIn = (files) =>
  fetched(holding(files), {}, (checkout, work) => render(work, checkout, { spec: { path: "." } }));

test("a ref is a branch or a tag, by its whole name, and never one of two", async () => {
  const repository = server.repository();
  const branch = repository.commit({ a: "1" }, "refs/heads/v1");
  const tagged = repository.commit({ a: "2" }, "refs/heads/x/refs/heads/stable");
  repository.git(["-c", "user.name=T", "-c", "user.email=t@example.com", "tag", "-m", "v1", "v1", tagged]);
  await expect(fetched(repository, { ref: "stable" })).rejects.toThrow('no branch or tag "stable"');
  await expect(fetched(repository, { ref: "v1" })).rejects.toThrow("write refs/heads/v1 or refs/tags/v1");
  expect((await fetched(repository, { ref: "refs/heads/v1" })).commit).toBe(branch);
  expect((await fetched(repository, { ref: "refs/tags/v1" })).commit).toBe(tagged);
  await using work = await programs.open();
  expect((await new Repository(work, repository.url).head("refs/tags/v1")).commit).toBe(tagged);
});

test("a repository with SHA-256 hashes is read", async () => {
  const repository = server.repository("wide", "sha256");
  const commit = repository.commit({ a: "1" });
  expect(await fetched(repository)).toMatchObject({ commit, files: ["a"] });
});

test("only the allowed servers and paths are reached, and only over HTTP", () => {
  const servers = "https://git.example.com/team, http://other.example.com:8080 file:///srv";
  const allows = (url) => expect(() => allowedUrl(url, servers), url);
  allows("https://GIT.example.com:443/team/a.git").not.toThrow();
  allows("http://other.example.com:8080/a").not.toThrow();
  for (const url of [
    "https://git.example.com/teammate/a.git",
    "https://git.example.com/team/../b.git",
    "https://git.example.com/team/%2e%2e/b.git",
    "https://git.example.com/team/..%2fb.git",
    "http://git.example.com/team/a.git",
    "https://git.example.com.example.org/team/a.git",
    "http://other.example.com/a",
    "file:///srv/a.git",
    "ext::true",
  ])
    allows(url).toThrow("GIT_SERVERS");
  expect(() => allowedUrl("https://git.example.com/a.git", "")).toThrow("GIT_SERVERS");
});

test("the schema refuses a URL or ref that git would read as something else", () => {
  const valid = { url: "https://git.example.com/a.git", serviceAccountName: "a" };
  const problems = (spec) =>
    GitSync.definition.problems({ metadata: { name: "a" }, spec: { ...valid, ...spec } }).join();
  expect(problems({})).toBe("");
  for (const url of ["--help", "/srv/a.git", "file:///srv/a", "ext::true", "a@b:c", "https://me:pw@b/c"])
    expect(problems({ url }), url).toContain("url");
  for (const ref of ["--all", "+main", "main:other", "ma*", "main\nother", "main^"])
    expect(problems({ ref }), ref).toContain("ref");
  expect(problems({ path: "a\nb" })).toContain("path");
});

test("a redirect is not followed", async () => {
  const [repository, other] = [holding({ a: "1" }), holding({ a: "2" })];
  repository.intercept = (_, reply) =>
    reply.writeHead(302, { location: `${other.url}/info/refs?service=git-upload-pack` }).end();
  await expect(fetched(repository)).rejects.toThrow("302");
  expect(other.requests).toEqual([]);
});

test("a path is a folder of the commit, and plain text", async () => {
  const repository = holding({
    "--help/a": "1",
    "a b/ü/c": "2",
    "*/d": "3",
    link: { link: "a b" },
    file: "4",
  });
  const filesAt = async (path) => (await fetched(repository, { path })).files;
  expect(await filesAt("--help")).toEqual(["a"]);
  expect(await filesAt("./a b/")).toEqual(["ü/c"]);
  expect(await filesAt("*")).toEqual(["d"]);
  for (const path of [repository.folder, "link", "link/ü", "file"])
    await expect(filesAt(path), path).rejects.toThrow("has no folder");
  await expect(filesAt("a b/../..")).rejects.toThrow('must not hold ".."');
});

test("links and submodules in the folder are refused, and those elsewhere do not matter", async () => {
  const repository = holding({
    "a/b/x.yaml": { link: "../../c/y" },
    "b/sub": { submodule: "1".repeat(40) },
    "c/y": "",
  });
  await expect(fetched(repository, { path: "a" })).rejects.toThrow("b/x.yaml is a symbolic link");
  await expect(fetched(repository, { path: "b" })).rejects.toThrow("sub is a submodule");
  expect((await fetched(repository, { path: "c" })).files).toEqual(["y"]);
});

test("a file named to lead out of the folder is never written", async () => {
  const repository = server.repository();
  const blob = repository.git(["hash-object", "-w", "--stdin"], "text");
  const inner = repository.git(["mktree"], `100644 blob ${blob}\tescaped\n`);
  commitTree(repository, repository.git(["mktree"], `040000 tree ${inner}\t..\n`));
  await using work = await programs.open();
  const remote = new Repository(work, repository.url);
  await expect(remote.checkOut(await remote.head("main"), ".")).rejects.toThrow("invalid path");
  expect(existsSync(join(work.path, "escaped"))).toBe(false);
});

function commitTree({ git }, tree) {
  const commit = git(["-c", "user.name=T", "-c", "user.email=t@example.com", "commit-tree", "-m", "m", tree]);
  git(["update-ref", "refs/heads/main", commit]);
}

test("attributes change no file", async () => {
  const repository = holding({ ".gitattributes": "* text eol=crlf ident", a: "$Id$\n" });
  expect(await fetched(repository, {}, ({ folder }) => readFileSync(join(folder, "a"), "utf8"))).toBe(
    "$Id$\n",
  );
});

test("a folder that unpacks to too much is refused", async () => {
  await expect(fetched(holding({ a: Buffer.alloc(17 * 2 ** 20) }))).rejects.toThrow("or 16 MiB");
  for (const depth of [4, 9]) {
    const repository = server.repository();
    let tree = repository.git(["mktree"], "");
    for (let level = 0; level < depth; level++)
      tree = repository.git(
        ["mktree"],
        [..."0123456789"].map((name) => `040000 tree ${tree}\t${name}\n`).join(""),
      );
    commitTree(repository, tree);
    await expect(fetched(repository)).rejects.toThrow("more than 5000 entries");
  }
});

test("a download that is too large is refused", async () => {
  const repository = server.repository();
  repository.git(["config", "core.compression", "0"]);
  repository.git(["config", "core.bigFileThreshold", "1m"]);
  repository.commit({
    "big/a": randomBytes(33 * 2 ** 20),
    "big/b": randomBytes(33 * 2 ** 20),
    "small/c": "",
  });
  await expect(fetched(repository, { path: "small" })).rejects.toThrow("larger than 64 MiB");
});

test("HTTPS is verified, and the Secret gives the authority and the password", async () => {
  const repository = secure.repository();
  const commit = repository.commit({ a: "1" });
  repository.intercept = ({ headers }, reply) =>
    headers.authorization !== `Basic ${btoa("me:p a$s")}` && reply.writeHead(401).end();
  const secret = { username: "me", password: "p a$s\n", "ca.crt": authority.cert };
  await expect(fetched(repository, { secret: { ...secret, "ca.crt": "" } })).rejects.toThrow(/certificate/);
  expect(repository.requests).toEqual([]);
  await expect(fetched(repository, { secret: { ...secret, password: "no" } })).rejects.toThrow(
    "spec.credentials",
  );
  expect((await fetched(repository, { secret })).commit).toBe(commit);
});

test("manifests are read as people save them, and other files are passed over", async () => {
  const text = (name) => `# note\n---\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
  const objects = await objectsIn({
    "a.yaml": `\uFEFF${text("a").replaceAll("\n", "\r\n")}`,
    "b/b.YML": Buffer.from(`\uFEFF${text("b")}`, "utf16le"),
    "c.yaml": "",
    ".github/ci.yaml": "on: push",
    "README.md": "{",
  });
  expect(objects.map(({ metadata }) => metadata.name)).toEqual(["a", "b"]);
});

test("a folder that cannot be applied as it stands is refused, with the cause", async () => {
  await expect(objectsIn({ "a/b.yaml": "kind: A\nb: [" })).rejects.toThrow(/^a\/b\.yaml:\d/);
  await expect(objectsIn({ "README.md": "" })).rejects.toThrow("holds no objects");
  await expect(objectsIn({ "kustomization.yaml": "resources: []" })).rejects.toThrow("not supported");
  const many = "apiVersion: v1\nkind: A\n---\n".repeat(1001);
  await expect(objectsIn({ "a.yaml": many })).rejects.toThrow("more than 1000 objects");
});
