// Fails if the exports, the commands or the shipped CRDs differ from the reports in api/. --write updates those.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { commandReport } from "./commands.mjs";
import { crdReports } from "./crds.mjs";
import { exportReports } from "./exports.mjs";
import { packageProblems } from "./package.mjs";

process.chdir(fileURLToPath(new URL("../..", import.meta.url)));
const { write } = parseArgs({ options: { write: { type: "boolean" } } }).values;
const { reports, undocumented } = exportReports();
const all = { ...reports, "commands.txt": commandReport(), ...(await crdReports()) };
const problems = [
  ...undocumented.map((name) => `The export ${name} has no doc comment.`),
  ...(await packageProblems()),
];

const folder = write ? "api" : mkdtempSync(join(tmpdir(), "surface-"));
rmSync(folder, { recursive: true, force: true });
mkdirSync(folder);
for (const [name, lines] of Object.entries(all)) writeFileSync(join(folder, name), `${lines.join("\n")}\n`);
if (!write) {
  if (
    spawnSync("git", ["--no-pager", "diff", "--no-index", "api", folder], { stdio: "inherit" }).status !== 0
  )
    problems.push(
      'The public surface has changed. If that is meant, and breaks nobody, run "npm run surface -- --write".',
    );
  rmSync(folder, { recursive: true });
}
for (const problem of problems) console.error(problem);
process.exitCode = problems.length === 0 ? 0 : 1;
