import { join } from "node:path";
import { type Bundle, digestOf, type Piece } from "../exchange/bundle.ts";
import type { Rejection, Report } from "../exchange/report.ts";
import type { Checker } from "./check.ts";
import type { LiveFolder } from "./folder.ts";
import { type Identity, render } from "./render.ts";
import type { LocalServer } from "./server.ts";

export type Outcome = Pick<Report, "state" | "problem" | "rejected">;

export interface Parts {
  readonly identity: Identity;
  readonly folder: LiveFolder;
  readonly checker: Checker;
  /** Absent before the server's start: it will read whatever is there. */
  readonly server: LocalServer | undefined;
  readonly signal: AbortSignal;
}

type Verdict = Pick<Rejection, "message" | "byServer"> | "sound";

const RELOAD_FAILED = "the server failed to load it, and its log has the cause";

/** Gets as much of a bundle into the server as it will take. */
export class Loader {
  readonly #parts: Parts;
  /** By the pieces' digests. */
  #verdicts = new Map<string, Verdict>();
  #loaded = new Set<string>();
  #global = "";

  /** `earlier` is what this Pod, or the one before it, last reported. */
  constructor(parts: Parts, earlier: readonly Rejection[]) {
    this.#parts = parts;
    for (const { digest, message, byServer } of earlier)
      if (byServer) this.#verdicts.set(digest, { message, byServer });
  }

  async load(bundle: Bundle): Promise<Outcome> {
    const { folder, server } = this.#parts;
    const digests = new Map((bundle.pieces ?? []).map((piece) => [piece, digestOf(piece)]));
    const files = Object.fromEntries(
      [bundle, ...digests.keys()].flatMap((each) => Object.entries(each.files ?? {})),
    );
    folder.addFiles(files);
    await this.#check(bundle, digests);

    const sound = [...digests].filter(([, digest]) => this.#verdicts.get(digest) === "sound");
    const problem = await this.#install(bundle, new Map(sound));
    if (problem) {
      folder.revert();
      await this.#tell();
    }
    const isLoaded = !problem && !folder.isPending;
    folder.sweep(isLoaded ? files : undefined);
    if (isLoaded) this.#loaded = new Set(sound.map(([, digest]) => digest));
    const rejected = [...digests].flatMap(([{ id }, digest]) => {
      const verdict = this.#verdicts.get(digest);
      return typeof verdict === "object" ? [{ id, digest, ...verdict }] : [];
    });
    const isServed = isLoaded && (await server?.isReady());
    return { state: problem ? "Refused" : isServed ? "Loaded" : "Pending", problem, rejected };
  }

  /** Only pieces that are new are checked, unless the defaults that they inherit have changed. */
  async #check({ config }: Bundle, digests: ReadonlyMap<Piece, string>): Promise<void> {
    const { global }: { global?: unknown } = config;
    const isSame = this.#global === JSON.stringify(global);
    const verdicts = new Map<string, Verdict>();
    for (const digest of digests.values()) {
      const known = this.#verdicts.get(digest);
      if (known && (isSame || (known !== "sound" && known.byServer))) verdicts.set(digest, known);
    }
    const fresh = new Map([...digests].filter(([, digest]) => !verdicts.has(digest)));
    const refused = await this.#parts.checker.pieces([...fresh.keys()], global);
    for (const [piece, digest] of fresh) {
      const message = refused.get(piece);
      verdicts.set(digest, message === undefined ? "sound" : { message });
    }
    this.#verdicts = verdicts;
    this.#global = JSON.stringify(global);
  }

  /** If the whole fails though each piece passed, the new ones are added by halves to find the offenders. */
  async #install(bundle: Bundle, pieces: ReadonlyMap<Piece, string>): Promise<string | undefined> {
    const all = [...pieces.keys()];
    const problem = await this.#try(bundle, all);
    const suspects = [...pieces].filter(([, digest]) => !this.#loaded.has(digest));
    if (!problem || suspects.length === 0) return problem;

    const left = new Set(suspects.map(([piece]) => piece));
    const tryWith = (some: typeof suspects): Promise<string | undefined> => {
      const added = new Set(some.map(([piece]) => piece));
      return this.#try(
        bundle,
        all.filter((piece) => !left.has(piece) || added.has(piece)),
      );
    };
    const add = async (some: typeof suspects): Promise<void> => {
      const message = await tryWith(some);
      if (!message) for (const [piece] of some) left.delete(piece);
      else if (some.length === 1) {
        for (const [, digest] of some) this.#verdicts.set(digest, { message, byServer: true });
        // After a success, the next failure shows at once.
        await tryWith([]);
      } else {
        await tryWith([]);
        await add(some.slice(0, some.length >> 1));
        await add(some.slice(some.length >> 1));
      }
    };
    const without = await tryWith([]);
    if (!without) await add(suspects);
    return without;
  }

  /** Gives what is wrong. While the server is down, the files just wait for it. */
  async #try(bundle: Bundle, pieces: readonly Piece[]): Promise<string | undefined> {
    const { identity, folder, checker } = this.#parts;
    const generation = folder.write(render(bundle, pieces, identity));
    const problem = await checker.whole(join(folder.path, generation, `${identity.app}.yaml`));
    if (problem !== undefined) return problem || "it did not pass the check";
    folder.activate(generation);
    return (await this.#tell()) === "failed" ? RELOAD_FAILED : undefined;
  }

  async #tell(): Promise<"loaded" | "failed" | "absent"> {
    const { folder, server, signal } = this.#parts;
    const outcome = server && folder.isPending ? await server.reload(signal) : "loaded";
    if (outcome === "loaded") folder.confirm();
    return outcome;
  }
}
