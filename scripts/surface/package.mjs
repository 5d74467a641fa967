import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { checkPackage, createPackageFromTarballData } from "@arethetypeswrong/core";
import { publint } from "publint";
import { formatMessage } from "publint/utils";

/** What publint and Are The Types Wrong find in the packed package. */
export async function packageProblems() {
  const folder = mkdtempSync(join(tmpdir(), "surface-"));
  try {
    execFileSync("npm", ["pack", "--silent", "--pack-destination", folder]);
    const tarball = new Uint8Array(readFileSync(join(folder, readdirSync(folder)[0])));
    const { messages, pkg } = await publint({ pack: { tarball: tarball.buffer }, level: "warning" });
    const { problems } = await checkPackage(createPackageFromTarballData(tarball));
    // It is ESM only, and every version of Node that it supports reads "exports".
    const isUnsupported = ({ resolutionKind }) =>
      resolutionKind === "node10" || resolutionKind === "node16-cjs";
    return [
      ...messages.map((message) => formatMessage(message, pkg)),
      ...problems.filter((problem) => !isUnsupported(problem)).map((problem) => JSON.stringify(problem)),
    ];
  } finally {
    rmSync(folder, { recursive: true });
  }
}
