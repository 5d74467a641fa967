import { join } from "node:path";
import { bundleOf, bundleWarnings } from "../../packaging/formats/bundle/bundle.ts";
import type { Files, Release } from "../../packaging/formats/files.ts";
import { writeFolder } from "../../packaging/formats/folder.ts";
import { chartOf } from "../../packaging/formats/helm/chart.ts";
import { imageValues } from "../../packaging/formats/helm/values.ts";
import { kustomizeOf } from "../../packaging/formats/kustomize.ts";
import type { ManifestOptions } from "../../packaging/manifests.ts";
import type { Operator } from "../../runtime/operator.ts";
import { SetpointError } from "../../wire/errors.ts";
import { isDnsSubdomain } from "../../wire/names.ts";
import { listOf, oneOf } from "../flags.ts";
import type { InstallFlags } from "../install-flags.ts";
import { locateOperator } from "../load/locate.ts";
import { print, say, UsageError } from "../terminal.ts";
import { packageFacts, showcaseOf } from "./manifests-project.ts";

export interface FormatFlags extends InstallFlags {
  readonly format?: string;
  readonly out?: string;
  readonly output?: string;
  readonly only?: readonly string[];
  readonly checkAgainst?: string;
  readonly version?: string;
  readonly replaces?: string;
  readonly skipRange?: string;
  readonly channels?: readonly string[];
}

const FORMATS = ["yaml", "kustomize", "helm", "bundle"] as const;
export type Format = (typeof FORMATS)[number];

/** The flags that only some formats take, and what to do instead. */
const LIMITED: Partial<Record<keyof FormatFlags, readonly [formats: readonly Format[], advice?: string]>> = {
  out: [["kustomize", "helm", "bundle"], "redirect the output to a file"],
  output: [["yaml"], "name the folder with --out"],
  checkAgainst: [["yaml"], "run the check by itself"],
  only: [["yaml", "kustomize"]],
  namespace: [["yaml", "kustomize"], "whoever installs it chooses the namespace"],
  watchNamespace: [["yaml", "kustomize", "helm"], "an OperatorGroup chooses the namespaces"],
  certificates: [["yaml", "kustomize", "helm"], "OLM issues the certificate"],
  version: [["helm", "bundle"]],
  replaces: [["bundle"]],
  skipRange: [["bundle"]],
  channels: [["bundle"]],
};

// With no build metadata, since a version becomes part of an object's name.
const NUMBER = "(0|[1-9]\\d{0,8})";
const IDENTIFIER = `(${NUMBER}|\\d*[a-z-]([a-z\\d-]*[a-z\\d])?)`;
const VERSION = new RegExp(`^${NUMBER}(\\.${NUMBER}){2}(-${IDENTIFIER}(\\.${IDENTIFIER})*)?$`);
const BOUND = /^([<>]=?|==?|!=?)?\d+\.(x|\d+\.(x|\d+(-[\w.-]+)?))$/;

function versionIn(text: string | undefined): string | undefined {
  const version = text?.replace(/^v/, "") ?? "";
  return version.length <= 63 && VERSION.test(version) && isDnsSubdomain(version) ? version : undefined;
}

/** The format, once the flags are known to suit it. */
export function formatOf(flags: FormatFlags): Format {
  const format = oneOf("--format", flags.format ?? "yaml", FORMATS);
  const flagOf = (key: string): string =>
    `--${key.replace(/[A-Z]/, (capital) => `-${capital.toLowerCase()}`)}`;
  for (const [key, [formats, advice = "leave it out"]] of Object.entries(LIMITED)) {
    if (flags[key as keyof FormatFlags] === undefined || formats.includes(format)) continue;
    throw new UsageError(`${flagOf(key)} is for --format ${formats.join(", ")}, not ${format}: ${advice}.`);
  }
  const check = (
    key: string,
    given: string | undefined,
    isValid: (text: string) => unknown,
    example: string,
  ): void => {
    if (given === undefined || isValid(given)) return;
    throw new UsageError(`${flagOf(key)} cannot be ${JSON.stringify(given)}: give ${example}.`);
  };
  const isRange = (text: string): boolean =>
    text.split(" || ").every((bounds) => bounds.split(" ").every((bound) => BOUND.test(bound)));
  const isRelease = (text: string): unknown =>
    versionIn(text) ?? (/^[a-z].*\.v?\d+\.\d+\.\d/.test(text) && isDnsSubdomain(text));
  check("out", flags.out, Boolean, "a folder");
  check("version", flags.version, versionIn, "one such as 1.2.0 or 1.2.0-rc.1");
  check("replaces", flags.replaces, isRelease, "the version before, such as 1.1.0, or the name of its CSV");
  check("skipRange", flags.skipRange, isRange, 'a range such as ">=1.0.0 <1.2.0"');
  for (const channel of listOf(flags.channels)) {
    check("channels", channel, (text) => /^[A-Za-z0-9][\w.-]*$/.test(text), "names such as stable,fast");
  }
  return format;
}

/** The version is the flag's, or else the image's tag, or else the package's. */
function releaseOf(entry: string, flags: FormatFlags): Release {
  const facts = packageFacts(entry);
  const version = [flags.version, imageValues(flags.image ?? "").tag, facts.version]
    .map(versionIn)
    .find(Boolean);
  if (!version) say("warning: The release has the version 0.1.0. Name yours with --version.");
  return { ...facts, version: version ?? "0.1.0" };
}

function bundleFiles(operator: Operator, entry: string, options: ManifestOptions, flags: FormatFlags): Files {
  const { replaces, skipRange } = flags;
  const release = releaseOf(entry, flags);
  if (versionIn(replaces) === release.version || replaces === `${operator.name}.v${release.version}`) {
    throw new SetpointError(
      `Version ${release.version} cannot replace itself: give the new one with --version.`,
    );
  }
  const channels = listOf(flags.channels ?? ["stable"]);
  const files = bundleOf(operator, options, {
    ...release,
    ...showcaseOf(entry),
    replaces,
    skipRange,
    channels,
  });
  say(...bundleWarnings(operator).map((warning) => `warning: ${warning}`));
  return files;
}

/** Writes a format that is a folder, and prints the folder's path. */
export function writeFormat(
  format: Exclude<Format, "yaml">,
  operator: Operator,
  path: string,
  options: ManifestOptions,
  flags: FormatFlags,
): void {
  const entry = locateOperator(path);
  const files = {
    kustomize: () => kustomizeOf(operator, options),
    helm: () => chartOf(operator, options, releaseOf(entry, flags)),
    bundle: () => bundleFiles(operator, entry, options, flags),
  }[format]();
  const folder = flags.out ?? (format === "helm" ? join("charts", operator.name) : format);
  const { written, removed } = writeFolder(folder, files);
  say(...removed.map((file) => `Removed ${join(folder, file)}.`));
  say(`Wrote ${written.length} of ${Object.keys(files).length} files.`);
  print(folder);
}
