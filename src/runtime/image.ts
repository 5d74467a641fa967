import { isDnsLabel } from "../wire/names.ts";

/** What `setpoint build` puts in the image beside the operator's code. Paths start at the operator's file. */
export interface ImageOptions {
  /** Files and folders. They keep their places, so `new URL("./chart", import.meta.url)` finds one. */
  readonly files?: readonly string[];
  /**
   * Programs for the image's PATH, by name. Each is a command on this machine's PATH, a path, or a path for
   * each platform: `{ "linux/amd64": "./bin/helm-amd64", "linux/arm64": "./bin/helm-arm64" }`.
   */
  readonly programs?: Readonly<Record<string, string | Readonly<Record<string, string>>>>;
  /** Programs that cannot be copied, such as "ansible-playbook". A base that lacks one fails the build. */
  readonly needs?: readonly string[];
  /** Installed npm packages to copy rather than bundle: those with native add-ons or data files. */
  readonly packages?: readonly string[];
  /** More entry points, by name, which `helper()` can bring into other Pods. */
  readonly scripts?: Readonly<Record<string, string>>;
}

/** Where things are in an operator's image. */
export const IN_IMAGE = {
  files: "/app",
  operator: "/opt/setpoint/operator",
  scripts: "/opt/setpoint/scripts",
  programs: "/opt/setpoint/bin",
  copier: "/opt/setpoint/copy-helper.mjs",
  sbom: "/opt/setpoint/sbom.cdx.json",
} as const;

/** What is in a helper's volume. */
export const HELPER_FILES = { loader: "ld.so", lib: "lib", bin: "bin", script: "main.mjs" } as const;

const PROGRAM_NAME = /^\w[\w.+-]{0,62}$/;
const PACKAGE_NAME = /^(@\w[\w.-]*\/)?\w[\w.-]*$/;

/** What is wrong with the declaration, if anything. */
export function imageProblem(image: ImageOptions | undefined): string | undefined {
  if (image === undefined) return undefined;
  if (!isRecord(image)) return '"image" must be an object with files, programs, needs, packages or scripts';
  const { files = [], programs = {}, needs = [], packages = [], scripts = {}, ...rest }: ImageOptions = image;
  const [unknown] = Object.keys(rest);
  if (unknown) return `"image" has no option "${unknown}"; use files, programs, needs, packages or scripts`;
  if (!Array.isArray(files) || !files.every((path) => isPath(path) && !/^([\\/]|\w:)/.test(path))) {
    return '"image.files" must list paths relative to the operator\'s file';
  }
  if (!Array.isArray(packages) || !packages.every((name) => isPath(name) && PACKAGE_NAME.test(name))) {
    return '"image.packages" must list the names of npm packages';
  }
  if (!Array.isArray(needs) || !needs.every((name) => isPath(name) && PROGRAM_NAME.test(name))) {
    return '"image.needs" must list the names of programs';
  }
  const isProgram = (from: unknown): boolean =>
    isPath(from) || (isRecord(from) && Object.values(from).every(isPath));
  if (!isTable(programs, (name, from) => PROGRAM_NAME.test(name) && isProgram(from))) {
    return '"image.programs" must map plain names to commands or paths, as in { helm: "helm" }';
  }
  if (!isTable(scripts, (name, path) => isDnsLabel(name) && isPath(path))) {
    return '"image.scripts" must map lower-case names to paths, as in { agent: "./agent.ts" }';
  }
  const twice = Object.keys(scripts).find((name) => Object.hasOwn(programs, name));
  return twice && `"${twice}" is both a script and a program of the image; rename one`;
}

function isRecord(value: unknown): value is object {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isTable(value: unknown, isEntry: (name: string, item: unknown) => boolean): boolean {
  return isRecord(value) && Object.entries(value).every(([name, item]) => isEntry(name, item));
}

function isPath(value: unknown): value is string {
  return typeof value === "string" && value !== "" && !value.includes("\0");
}
