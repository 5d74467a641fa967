// Runs seeded random faults against the shipped operators, on real nodes. See docs/etcd-design.md and docs/postgres-design.md.
import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { Command, InvalidArgumentError } from "commander";

function whole(text) {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError("Give a whole number from 1.");
  return text;
}

const program = new Command("npm run chaos --")
  .argument("[operator...]", "the operators to try; all by default")
  .option("--seed <number>", "picks the faults and their victims", whole, "1")
  .option("--faults <count>", "how many, for each operator", whole, "100")
  .exitOverride((error) => process.exit(error.exitCode && 2))
  .parse();
const { seed, faults } = program.opts();
const folders = program.args.map((name) => `operators/${name}/`);
const { status } = spawnSync(
  process.execPath,
  [fileURLToPath(new URL("test.mjs", import.meta.url)), "--chaos", ...folders],
  { stdio: "inherit", env: { ...process.env, CHAOS_SEED: seed, CHAOS_FAULTS: faults } },
);
process.exitCode = status ?? 1;
