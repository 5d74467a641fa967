// Where a project's roles and playbooks are.
import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { readdir, readFile, realpath, stat } from "node:fs/promises";
import { delimiter, isAbsolute, join, relative, resolve } from "node:path";
import type { Environment } from "../../client/environment.ts";
import { ReconcileError } from "../../runtime/outcome.ts";
import type { Play } from "./watch.ts";

/** The project's folder in Operator SDK's image, which older files spell out. */
const SDK_HOME = /^\/opt\/ansible\//;
const COLLECTION_ROLE = /^\w+\.\w+\.\w+$/;
const CONVENTIONAL =
  /^(roles|playbooks|collections|library|module_utils|(\w+_)?plugins|((group|host)_)?vars|files|templates|tasks|handlers|ansible\.cfg)$/;

/** The folders that hold roles, or collections: the project's, and then those where Ansible looks. */
export function searchPath(what: "roles" | "collections", folder: string, env: Environment): string[] {
  const given = what === "roles" ? env.ANSIBLE_ROLES_PATH : env.ANSIBLE_COLLECTIONS_PATH;
  const usual = [join(env.HOME ?? "/", ".ansible"), "/usr/share/ansible", "/etc/ansible"];
  const others = given ? given.split(delimiter) : usual.map((each) => join(each, what));
  return [what, ...others].filter(Boolean).map((each) => resolve(folder, each));
}

function pathOf({ type, name }: Play, folder: string, env: Environment): string | undefined {
  const homes = type === "role" ? searchPath("roles", folder, env) : [];
  const places = isAbsolute(name)
    ? [resolve(folder, name.replace(SDK_HOME, "")), name]
    : [...homes, ...homes.slice(1).map((home) => join(home, "roles")), folder].map((home) =>
        join(home, name),
      );
  return places.find((place) => existsSync(place));
}

/** What Ansible is given for a play. It may be only in the image, so loading does not ask. */
export function locate(play: Play, folder: string, env: Environment): string {
  const { type, name } = play;
  const found = pathOf(play, folder, env) ?? (COLLECTION_ROLE.test(name) ? name : undefined);
  if (found) return found;
  const where = type === "role" ? "in roles/ or on ANSIBLE_ROLES_PATH" : "in the operator's folder";
  throw new ReconcileError(
    "PlayNotFound",
    `There is no ${type} ${name} ${where}: add it, or correct its name.`,
  );
}

/** The files and folders of the project that its runs may read. */
export function contentOf(plays: readonly Play[], folder: string, env: Environment): string[] {
  const named = plays.flatMap((play) => {
    const path = relative(folder, pathOf(play, folder, env) ?? folder);
    // A playbook's neighbours are its roles, variables and includes.
    return path && !path.startsWith("..") ? (path.split(/[\\/]/, 1)[0] ?? []) : [];
  });
  const names = new Set([...readdirSync(folder).filter((name) => CONVENTIONAL.test(name)), ...named]);
  return [...names].sort().map((name) => join(folder, name));
}

/** Changes when any of these files does, wherever the folder is. */
export async function digestOfFiles(paths: readonly string[], folder: string): Promise<string> {
  const hash = createHash("sha256");
  const seen = new Set<string>();
  const add = async (path: string): Promise<void> => {
    const real = await realpath(path).catch(() => undefined);
    if (!real || seen.has(real)) return;
    seen.add(real);
    const entry = await stat(real);
    if (entry.isFile()) hash.update(`${relative(folder, path)} ${entry.size}\n`).update(await readFile(real));
    if (!entry.isDirectory()) return;
    for (const name of (await readdir(real)).sort()) if (name !== "__pycache__") await add(join(path, name));
  };
  for (const path of paths) await add(path);
  return hash.digest("hex");
}
