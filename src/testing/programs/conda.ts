import { existsSync, statSync } from "node:fs";
import { basename, delimiter, isAbsolute, join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { OwnedProcess } from "../process.ts";
import { installOnce, programCache, type Setting } from "./cache.ts";

export interface CondaPackages {
  /** Names the folder in the cache, so it should hold the version. */
  readonly name: string;
  /** Such as "coredns=1.8.4". */
  readonly packages: readonly string[];
  /** What must then be in `bin`. */
  readonly programs: readonly string[];
  /** What to try if the installer fails. */
  readonly remedy?: string;
}

/** Every file of this name on PATH. Relative entries are left out, so the current folder is never trusted. */
export function onPath(program: string, { env }: Setting): string[] {
  const folders = new Set((env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder)));
  return [...folders].map((folder) => join(folder, program)).filter(isFile);
}

export function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

export function findConda(setting: Setting): string | undefined {
  // A shell that has activated one knows it as a function, and names the program in these.
  const activated = [setting.env.MAMBA_EXE, setting.env.CONDA_EXE].filter((path) => path && isFile(path));
  return [...["micromamba", "mamba", "conda"].flatMap((name) => onPath(name, setting)), ...activated][0];
}

/** Installs packages from conda-forge into the user's cache, once. Resolves to their `bin` folder. */
export async function installFromConda(wanted: CondaPackages, setting: Setting): Promise<string> {
  const what = wanted.packages.join(" and ");
  const folder = await installOnce(wanted.name, setting, async (target, scratch) => {
    const conda = findConda(setting);
    if (!conda) throw new SetpointError(`Cannot install ${what}: put micromamba, mamba or conda on PATH.`);
    setting.signal?.throwIfAborted();
    setting.progress?.(
      `Installing ${what} from conda-forge with ${basename(conda)}, once, into ${programCache(setting)}`,
    );
    const installer = new OwnedProcess(
      conda,
      [
        "create",
        "--yes",
        "--prefix",
        target,
        "--override-channels",
        "--channel",
        "conda-forge",
        ...wanted.packages,
      ],
      { log: join(scratch, "install.log"), env: setting.env },
    );
    const started = Date.now();
    const tick = (): void =>
      setting.progress?.(`Still installing ${what} (${Math.round((Date.now() - started) / 1000)} s)`);
    const ticker = setInterval(tick, 10_000);
    const stop = (): void => void installer.stop();
    setting.signal?.addEventListener("abort", stop);
    const how = await installer.ended;
    clearInterval(ticker);
    setting.signal?.removeEventListener("abort", stop);
    setting.signal?.throwIfAborted();
    const missing = wanted.programs.filter((program) => !isFile(join(target, "bin", program)));
    if (installer.succeeded && missing.length === 0) return;
    const cause = installer.succeeded ? `it gave no ${missing.join(" or ")}` : how;
    const remedy = wanted.remedy ?? "check that conda-forge can be reached and has that version";
    throw new SetpointError(
      `${basename(conda)} could not install ${what} (${cause}): ${remedy}.${await installer.lastLines()}`,
    );
  });
  return join(folder, "bin");
}
