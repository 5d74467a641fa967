// Runs on the stopped primary's volume. The old folder stays fit to use until the ledger names the new one.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { performTask } from "setpoint/stateful";
import { majorOf } from "../ledger.ts";
import { controlOf, DataFolder, initialise } from "../server/data.ts";
import { Postmaster } from "../server/postmaster.ts";
import { messageOf, run, versionOf } from "../server/programs.ts";
import { privateSettings, writeSettings } from "../server/settings.ts";
import type { UpgradeInput, Verdict } from "./messages.ts";
import { oldPrograms } from "./old-programs.ts";

/** Left in a data folder whose statistics have yet to be gathered. */
export const UNANALYSED = "setpoint.unanalysed";

export function upgrade(): Promise<never> {
  return performTask((input) =>
    attempt(input as UpgradeInput).catch((error): Verdict => ({ passed: false, message: messageOf(error) })),
  );
}

async function attempt({ rehearsal, from, to, locale }: UpgradeInput): Promise<Verdict> {
  const oldProgram = (name: string): string => join(oldPrograms(), name);
  for (const [program, { major }] of [
    [oldProgram("postgres"), from],
    ["postgres", to],
  ] as const) {
    const version = await versionOf(program);
    if (majorOf(version) !== major) throw new Error(`The image has PostgreSQL ${version}, and not ${major}.`);
  }
  const [old, fresh] = [new DataFolder(from.major), new DataFolder(to.major)];
  const [oldSettings, newSettings] = [
    writeSettings("old", privateSettings(from.parameters)),
    writeSettings("new", privateSettings(to.parameters)),
  ];
  // What an earlier attempt left may be from before the old server last ran.
  await fresh.discard();
  await fresh.clearDraft();
  await initialise(fresh.draft, locale);
  await startAndStop(fresh.draft, newSettings, "postgres");
  if (rehearsal) return { passed: true, message: "Both images run, and the parameters suit the new one." };

  old.reopen();
  const control = await controlOf(old.path, oldProgram("pg_controldata"));
  if (control.systemID !== from.systemID) throw new Error("The volume holds another cluster's data.");
  if (!control.isShutDown) await startAndStop(old.path, oldSettings, oldProgram("postgres"));
  const flags = [
    `--old-bindir=${oldPrograms()}`,
    `--old-datadir=${old.path}`,
    `--new-datadir=${fresh.draft}`,
    `--old-options=-c config_file=${oldSettings}`,
    `--new-options=-c config_file=${newSettings}`,
    "--username=postgres",
    "--link",
  ];
  try {
    await run("pg_upgrade", [...flags, "--check"], { cwd: "/tmp" });
    await run("pg_upgrade", flags, { cwd: "/tmp" });
  } catch (error) {
    throw new Error(`pg_upgrade: ${findingsIn(fresh.draft) || messageOf(error)}`);
  }
  writeFileSync(join(fresh.draft, UNANALYSED), "");
  await fresh.publish();
  return { passed: true, message: "Upgraded.", systemID: (await controlOf(fresh.path)).systemID };
}

async function startAndStop(path: string, settings: string, program: string): Promise<void> {
  rmSync(join(path, "postmaster.pid"), { force: true });
  const server = new Postmaster(path, settings, () => {}, program);
  await server.untilAccepting(() => {}).finally(() => server.stop("fast"));
}

/** A failed check names only a file, which goes with the draft. */
function findingsIn(draft: string): string {
  const names = readdirSync(draft, { recursive: true, encoding: "utf8" });
  return names
    .filter((name) => /^pg_upgrade_output\.d\/[^/]+\/\w+\.txt$/.test(name))
    .map(
      (name) =>
        `${name.split("/").at(-1)?.slice(0, -4).replaceAll("_", " ")}: ${readFileSync(join(draft, name), "utf8")}`,
    )
    .join(" ")
    .replace(/\s+/g, " ")
    .slice(0, 800)
    .toWellFormed()
    .trim();
}
