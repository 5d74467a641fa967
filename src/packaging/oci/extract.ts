import {
  copyFileSync,
  createWriteStream,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { pipeline } from "node:stream/promises";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import type { Bytes } from "./content.ts";
import type { Image } from "./image.ts";
import { readTar, type TarEntry } from "./tar.ts";

export interface Limits {
  readonly bytes?: number;
  readonly entries?: number;
  /** The one folder, by its path from the root, that is wanted. Other entries are checked and counted. */
  readonly within?: string;
}

const MAX_LINK_HOPS = 40;
const MAX_PATH = 4096;
const WHITEOUT = ".wh.";
const OPAQUE = ".wh..wh..opq";

/** Unpacks a tar, gzipped or not, as a new folder. Nothing in the result leads out of it. */
export function extractTar(bytes: Bytes, folder: string, source: string, limits: Limits = {}): Promise<void> {
  return Extraction.into(folder, { source, limits, layered: false }, [() => bytes]);
}

/** Unpacks an image's layers as a new folder. Absolute links are rewritten to stay in it. */
export function extractImage(image: Image, folder: string, limits: Limits = {}): Promise<void> {
  const layers = image.layers.map((layer) => () => layer.open(layer.descriptor));
  return Extraction.into(folder, { source: image.manifest.source, limits, layered: true }, layers);
}

interface Rules {
  readonly source: string;
  readonly limits: Limits;
  /** The tars are layers: "/" is the folder, and whiteouts delete. */
  readonly layered: boolean;
}

/** Links are kept in memory until the last file is written, so no write can follow one on the disk. */
class Extraction {
  readonly #root: string;
  readonly #rules: Rules;
  /** By path from the root, as all paths here are. */
  readonly #links = new Map<string, string>();
  /** The number of the layer that last wrote each path, or anything below it. */
  readonly #written = new Map<string, number>();
  #bytes = 0;
  #entries = 0;

  private constructor(root: string, rules: Rules) {
    this.#root = root;
    this.#rules = rules;
  }

  static async into(folder: string, rules: Rules, tars: readonly (() => Bytes)[]): Promise<void> {
    let partial: string | undefined;
    try {
      partial = mkdtempSync(join(dirname(folder), `.${basename(folder)}-`));
      const extraction = new Extraction(join(partial, "root"), rules);
      mkdirSync(extraction.#root);
      for (const [layer, open] of tars.entries()) {
        for await (const entry of readTar(open(), rules.source)) await extraction.#add(entry, layer);
      }
      extraction.#makeLinks();
      renameSync(extraction.#root, folder);
    } catch (error) {
      if (error instanceof SetpointError) throw error;
      throw new SetpointError(
        `Cannot unpack ${rules.source} (${oneLine(messageOf(error), 200)}): check the archive, and that the folder is new and has room.`,
      );
    } finally {
      if (partial) rmSync(partial, { recursive: true, force: true });
    }
  }

  async #add({ header, open }: Required<TarEntry>, layer: number): Promise<void> {
    const { name, type = "file", linkname = "", size, mode = 0 } = header;
    this.#count(1, size);
    const path = this.#resolve(name, name, false);
    if (path === "") return;
    const parent = parentOf(path);
    if (this.#rules.layered && basename(path).startsWith(WHITEOUT)) return this.#whiteOut(path, layer);
    const { within } = this.#rules.limits;
    if (within && !`${path}/`.startsWith(`${within}/`) && !within.startsWith(`${path}/`)) return;
    const target = join(this.#root, path);
    if (type === "directory" && this.#links.has(path)) this.#remove(path);
    const existing = lstatSync(target, { throwIfNoEntry: false });
    if (existing ? !(type === "directory" && existing.isDirectory()) : this.#links.has(path))
      this.#remove(path);
    mkdirSync(join(this.#root, type === "directory" ? path : parent), { recursive: true });
    for (let each = path; each !== ""; each = parentOf(each)) this.#written.set(each, layer);
    if (type === "file") {
      await pipeline(open(), createWriteStream(target, { flags: "wx", mode: mode & 0o100 ? 0o755 : 0o644 }));
    } else if (type === "symlink") {
      this.#links.set(path, linkname.startsWith("/") ? linkname : `./${parent}/${linkname}`);
    } else if (type === "link") {
      const original = join(this.#root, this.#resolve(linkname, name, true));
      this.#count(0, lstatSync(original).size);
      copyFileSync(original, target);
    }
  }

  #whiteOut(marker: string, layer: number): void {
    const parent = parentOf(marker);
    const prefix = parent && `${parent}/`;
    const hidden =
      basename(marker) === OPAQUE
        ? [...this.#written.keys()].filter((path) => path.startsWith(prefix))
        : [prefix + basename(marker).slice(WHITEOUT.length)];
    // Only what an earlier layer wrote, which ".wh.." and the like cannot name.
    for (const path of hidden) if ((this.#written.get(path) ?? layer) < layer) this.#remove(path);
  }

  #remove(path: string): void {
    const target = join(this.#root, path);
    const below = lstatSync(target, { throwIfNoEntry: false })?.isDirectory()
      ? [...this.#written.keys()].filter((each) => each.startsWith(`${path}/`))
      : [];
    for (const each of [path, ...below]) {
      this.#written.delete(each);
      this.#links.delete(each);
    }
    rmSync(target, { recursive: true, force: true });
  }

  #makeLinks(): void {
    for (const path of this.#links.keys()) {
      const [link, target] = [join(this.#root, path), join(this.#root, this.#resolve(path, path, true))];
      symlinkSync(relative(dirname(link), target) || ".", link);
    }
  }

  /** The path with "..", "." and links worked out, as they would be under chroot. */
  #resolve(path: string, entry: string, followLast: boolean): string {
    const refuse = (problem: string): SetpointError =>
      new SetpointError(
        `${this.#rules.source} has an entry, "${oneLine(entry, 100)}", that ${problem}: do not use this archive.`,
      );
    const stepsOf = (text: string): string[] => {
      if (text.length > MAX_PATH) throw refuse("is too long");
      const rooted = text.startsWith("/") && !this.#rules.layered;
      if (rooted || (process.platform === "win32" && /[\\:]/.test(text)))
        throw refuse("points outside its folder");
      return text.split("/").filter((step) => step !== "" && step !== ".");
    };
    let steps = stepsOf(path);
    let reached: string[] = [];
    let hops = 0;
    for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
      if (step === "..") {
        if (reached.pop() === undefined) throw refuse("points outside its folder");
        continue;
      }
      reached.push(step);
      const link = steps.length > 0 || followLast ? this.#links.get(reached.join("/")) : undefined;
      if (link === undefined) continue;
      if (++hops > MAX_LINK_HOPS) throw refuse("leads into a loop of links");
      [steps, reached] = [[...stepsOf(link), ...steps], []];
    }
    return reached.join("/");
  }

  #count(entries: number, bytes: number): void {
    const { bytes: maxBytes = 16 * 2 ** 30, entries: maxEntries = 500_000 } = this.#rules.limits;
    this.#entries += entries;
    this.#bytes += bytes;
    if (this.#entries <= maxEntries && this.#bytes <= maxBytes) return;
    const limit = this.#bytes > maxBytes ? `${Math.ceil(maxBytes / 2 ** 20)} MiB` : `${maxEntries} entries`;
    throw new SetpointError(`${this.#rules.source} unpacks to more than ${limit}: use a smaller one.`);
  }
}

function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}
