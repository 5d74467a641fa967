import { existsSync, readFileSync } from "node:fs";
import { mkdir, readdir, writeFile } from "node:fs/promises";
import { machine, userInfo } from "node:os";
import { delimiter, join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { digest } from "../../wire/names.ts";
import { OwnedProcess } from "../process.ts";
import { installOnce, programCache, type Setting } from "./cache.ts";
import { isFile, onPath } from "./conda.ts";
import { settingOf } from "./find.ts";

/** Which of Debian's packages to unpack. */
export interface DebianPackages {
  readonly packages: readonly string[];
  /** Take them, and nothing that they depend on, from this release of Debian instead of this machine's sources. */
  readonly suite?: string;
}

/** Packages unpacked in the cache. */
export interface Unpacked {
  readonly root: string;
  /** The path of one of their programs. */
  path(program: string): string;
  /** The folders of the libraries that this machine lacked. */
  readonly libraryPath: readonly string[];
  /** What their programs need in their environment. */
  readonly env: { readonly PATH: string; readonly LD_LIBRARY_PATH: string };
}

const KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg";
export const SYSTEM_FOLDERS = ["/usr/sbin", "/usr/bin", "/sbin", "/bin"];

export function hasApt(setting: Setting): boolean {
  return ["apt-get", "dpkg"].every((program) => onPath(program, setting).length > 0);
}

/**
 * Unpacks Debian packages into the user's cache, once, with what they need that this machine lacks.
 * It needs no root, runs none of their scripts, and leaves the machine's own packages and lists alone.
 */
export async function debianPrograms(
  wanted: DebianPackages,
  setting: Setting = settingOf(),
): Promise<Unpacked> {
  const release = existsSync("/etc/os-release") ? readFileSync("/etc/os-release", "utf8") : "";
  const name = `debian-${wanted.packages[0]}-${digest(JSON.stringify([wanted.packages, wanted.suite, release]), 8)}`;
  const root = await installOnce(name, setting, (target, scratch) =>
    unpack(wanted, target, scratch, setting),
  );
  const folders = SYSTEM_FOLDERS.map((folder) => join(root, folder));
  const libraries = `lib/${machine()}-linux-gnu`;
  const libraryPath = [join(root, "usr", libraries), join(root, libraries)].filter(existsSync);
  return {
    root,
    libraryPath,
    env: {
      PATH: [...folders, ...SYSTEM_FOLDERS].join(delimiter),
      LD_LIBRARY_PATH: libraryPath.join(delimiter),
    },
    path(program: string): string {
      const found = folders.map((folder) => join(folder, program)).find(isFile);
      if (found) return found;
      throw new SetpointError(`Debian's ${wanted.packages.join(", ")} gave no program named ${program}.`);
    },
  };
}

async function unpack(
  { packages, suite }: DebianPackages,
  target: string,
  scratch: string,
  setting: Setting,
): Promise<void> {
  const what = packages.join(", ");
  if (!hasApt(setting) || (suite && !existsSync(KEYRING))) {
    throw new SetpointError(
      `Cannot install ${what}: that needs apt-get on Debian${suite ? "" : " or Ubuntu"}.`,
    );
  }
  setting.progress?.(`Unpacking ${what} from Debian's packages, once, into ${programCache(setting)}`);
  const [lists, archives] = [join(scratch, "apt/lists"), join(scratch, "apt/archives")];
  for (const folder of [join(lists, "partial"), join(archives, "partial"), target])
    await mkdir(folder, { recursive: true });
  const options: Record<string, string> = {
    "Dir::State::Lists": lists,
    "Dir::Cache": join(scratch, "apt"),
    "APT::Sandbox::User": userInfo().username,
    "Debug::NoLocking": "1",
    "Acquire::Retries": "3",
    "Acquire::Languages": "none",
  };
  if (suite) {
    const sources = join(scratch, "apt/sources.list");
    await writeFile(sources, `deb [signed-by=${KEYRING}] http://deb.debian.org/debian ${suite} main\n`);
    Object.assign(options, { "Dir::Etc::SourceList": sources, "Dir::Etc::SourceParts": "/dev/null" });
  }
  const run = async (program: string, ...args: string[]): Promise<void> => {
    setting.signal?.throwIfAborted();
    const running = new OwnedProcess(program, args, {
      log: join(scratch, "install.log"),
      cwd: archives,
      env: setting.env,
    });
    const stop = (): void => void running.stop();
    setting.signal?.addEventListener("abort", stop);
    const how = await running.ended;
    setting.signal?.removeEventListener("abort", stop);
    setting.signal?.throwIfAborted();
    if (running.succeeded) return;
    throw new SetpointError(
      `${program} could not fetch ${what} (${how}): check that the package sources can be reached.${await running.lastLines()}`,
    );
  };
  const apt = ["-q", "-y", ...Object.entries(options).flatMap(([key, value]) => ["-o", `${key}=${value}`])];
  await run("apt-get", ...apt, "update");
  if (!suite)
    await run("apt-get", ...apt, "install", "--download-only", "--no-install-recommends", ...packages);
  // That passes over the packages that this machine has.
  await run("apt-get", ...apt, "download", ...packages);
  for (const file of await readdir(archives))
    if (file.endsWith(".deb")) await run("dpkg", "-x", file, target);
  await run("rm", "-rf", join(scratch, "apt"));
}
