// pg_upgrade needs both versions' programs. An init container of the old image lends its own.
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PATHS } from "../names.ts";
import { run } from "../server/programs.ts";

const NOTE = join(PATHS.oldPrograms, "bindir");

/** They find their libraries and files by relative paths, so the folders keep their places. */
export async function lendPrograms(): Promise<void> {
  const folders = (await run("pg_config", ["--bindir", "--pkglibdir", "--sharedir"])).trim().split("\n");
  const filter = (path: string): boolean => !path.endsWith("/bitcode");
  for (const folder of folders)
    cpSync(folder, join(PATHS.oldPrograms, folder), { recursive: true, dereference: true, filter });
  writeFileSync(NOTE, join(PATHS.oldPrograms, folders[0] ?? ""));
}

/** The folder of the programs that were lent. */
export function oldPrograms(): string {
  return readFileSync(NOTE, "utf8");
}
