import { spawnSync } from "node:child_process";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";

/**
 * Where the loader finds each library that a program or add-on needs, as `ldd` would say. An image has no
 * `ldd`, so this asks the loader itself, and with none of the caller's variables.
 */
export function librariesOf(file: string, loader: string, libraryPath: readonly string[] = []): string[] {
  const env = libraryPath.length > 0 ? { LD_LIBRARY_PATH: libraryPath.join(":") } : {};
  const { stdout, stderr, status, error } = spawnSync(loader, ["--list", file], { env, encoding: "utf8" });
  const lacking = error ? messageOf(error) : status === 0 ? /\S+ => not found/.exec(stdout)?.[0] : stderr;
  if (lacking !== undefined) {
    const reason = oneLine(lacking.replace(/^.*error while loading shared libraries: /, ""));
    throw new SetpointError(`Cannot find the libraries of ${file} (${reason}): install what it needs.`);
  }
  return [...stdout.matchAll(/^\s*[^/\s]+ => (\/.*) \(0x[0-9a-f]+\)$/gm)].map(([, path = ""]) => path);
}

/** The libraries of a native add-on. One built for another system, as packages carry many, has none. */
export function addOnLibraries(file: string, loader: string): string[] {
  try {
    return librariesOf(file, loader);
  } catch {
    return [];
  }
}
