import { join, resolve } from "node:path";
import { DEFAULT_BASE, isArchivePath, LOCAL_BASE } from "../../packaging/image/base.ts";
import { makeOperatorImage } from "../../packaging/image/build.ts";
import type { Platform } from "../../packaging/oci/content.ts";
import { platformName } from "../../packaging/oci/image.ts";
import { formatReference, parseReference, type Reference } from "../../packaging/oci/reference.ts";
import { pushImage } from "../../packaging/oci/registry.ts";
import { writeArchive } from "../../packaging/oci/write-archive.ts";
import type { Operator } from "../../runtime/operator.ts";
import { messageOf } from "../../wire/errors.ts";
import { loadOperator, withScratch } from "../load/load.ts";
import { locateOperator } from "../load/locate.ts";
import { ownPackage, PACKAGE_ROOT } from "../package.ts";
import { print, say, UsageError } from "../terminal.ts";

export interface BuildFlags {
  readonly tag?: string | undefined;
  readonly out?: string | undefined;
  readonly push?: boolean | undefined;
  readonly base?: string | undefined;
  readonly platform?: readonly string[] | undefined;
  readonly insecureRegistry?: readonly string[] | undefined;
}

export interface BuildOptions extends BuildFlags {
  /** The operator at the path, if the caller has loaded it. */
  readonly operator?: Operator;
  /** Replaces the tag with one made from the digest, so that the name changes just when the image does. */
  readonly tagByDigest?: boolean;
}

export interface Built {
  /** In full, with its tag. */
  readonly name: string;
  readonly digest: string;
  /** The archive, if one was written. */
  readonly archive: string | undefined;
}

export async function build(path: string, flags: BuildFlags): Promise<void> {
  const { name, digest } = await buildImage(path, flags);
  print(`${name}@${digest}`);
}

/** Builds the image of the operator that an `<operator>` argument names, and writes it, pushes it or both. */
export async function buildImage(path: string, options: BuildOptions): Promise<Built> {
  const { base, tag, platforms } = checked(options);
  const entry = locateOperator(path);
  const operator = options.operator ?? (await loadOperator(path));
  const archive = options.out ?? (options.push ? undefined : `${operator.name}.tar`);
  if (archive && [entry, resolve(base)].includes(resolve(archive))) {
    throw new UsageError(`The archive would replace ${archive}, which it is built from: give another --out.`);
  }
  const framework = {
    ...ownPackage(),
    root: PACKAGE_ROOT,
    main: join(PACKAGE_ROOT, "dist/cli/image-entry.js"),
  };
  const registry = { insecure: options.insecureRegistry };
  // Signals end a process without running the exit hooks that remove half-made files.
  const interrupted = (): never => process.exit(1);
  process.once("SIGINT", interrupted).once("SIGTERM", interrupted);
  try {
    return await withScratch(async (scratch) => {
      say(
        `Building ${operator.name} on ${base === LOCAL_BASE ? `this machine's Node ${process.versions.node}` : base}`,
      );
      const { root, ...made } = await makeOperatorImage({
        operator,
        entry,
        framework,
        base,
        platforms,
        registry,
        scratch,
      });
      const { digest } = root.descriptor;
      const named = tag ?? parseReference(operator.name);
      const name = options.tagByDigest ? { ...named, tag: digest.replace(":", "-").slice(0, 23) } : named;
      const what = `${formatReference(name)} for ${made.platforms.map(platformName).join(" and ")}`;
      const push = async (): Promise<void> => {
        if (!options.push) return;
        say(`Pushing ${what}`);
        await pushImage(root, name, registry);
      };
      if (archive) {
        await writeArchive(archive, root, { name, beforeCommit: push });
        if (!options.tagByDigest) say(`Wrote ${what} to ${archive}`);
      } else await push();
      return { name: formatReference(name), digest, archive };
    });
  } finally {
    process.off("SIGINT", interrupted).off("SIGTERM", interrupted);
  }
}

function checked(flags: BuildFlags): {
  base: string;
  tag: Reference | undefined;
  platforms: Platform[] | undefined;
} {
  const { base = DEFAULT_BASE, out, push } = flags;
  if (out === "" || out === "-") throw new UsageError("--out must name a file.");
  if (base !== LOCAL_BASE && !isArchivePath(base)) referenceIn("--base", base);
  const tag = flags.tag === undefined ? undefined : referenceIn("--tag", flags.tag);
  if (tag?.digest) throw new UsageError("--tag cannot have a digest, which the build decides: give a tag.");
  if (push && !tag)
    throw new UsageError("--push needs the image's name: add --tag registry.example.com/team/name:1.0.");
  const names = flags.platform
    ?.flatMap((list) => list.split(","))
    .map((name) => name.trim().replace(/^(linux\/arm64)\/v8$/, "$1"));
  return { base, tag, platforms: names && [...new Set(names)].sort().map(platformIn) };
}

function referenceIn(flag: string, text: string): Reference {
  try {
    return parseReference(text);
  } catch (error) {
    throw new UsageError(`${flag} ${messageOf(error)}`);
  }
}

function platformIn(name: string): Platform {
  const architecture = /^linux\/([a-z0-9]+)$/.exec(name)?.[1];
  if (architecture) return { os: "linux", architecture };
  throw new UsageError(`--platform "${name}" is not a platform: give linux/amd64, linux/arm64 or both.`);
}
