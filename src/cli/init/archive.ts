import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { ownPackage, PACKAGE_ROOT } from "../package.ts";

/** What the patterns with "!" in package.json's `files` leave out. */
const FOR_TESTS = /\.test\.ts$|^fixtures$/;

/**
 * The running copy of Setpoint as an npm tarball. A link to it would not do: its folder may be a cache of
 * npx, is absent on other machines, and has a `prepare` script that npm would try to run.
 */
export async function packOwnCopy(): Promise<Buffer> {
  const own = ownPackage();
  const paths = [...own.files, "LICENSE"]
    .filter((path) => !path.startsWith("!") && existsSync(join(PACKAGE_ROOT, path)))
    .flatMap(filesIn);
  const entries = [
    entryOf("package.json", Buffer.from(JSON.stringify({ ...own, scripts: undefined }, null, 2))),
    ...paths.sort().map((path) => entryOf(path, readFileSync(join(PACKAGE_ROOT, path)))),
  ];
  return gzipSync(await packTar(entries));
}

function filesIn(path: string): string[] {
  const full = join(PACKAGE_ROOT, path);
  return statSync(full).isDirectory()
    ? readdirSync(full).flatMap((name) => (FOR_TESTS.test(name) ? [] : filesIn(join(path, name))))
    : [path];
}

function entryOf(path: string, body: Buffer): Parameters<typeof packTar>[0][number] {
  const name = `package/${path.replaceAll(sep, "/")}`;
  return { header: { name, size: body.length, mode: 0o644, mtime: new Date(0) }, body };
}
