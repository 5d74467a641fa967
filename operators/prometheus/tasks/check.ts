// The judgement of promtool and amtool, which are of the very version that runs.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { serialise } from "../config/serialise.ts";
import type { Piece } from "../exchange/bundle.ts";
import type { App } from "../names.ts";

/** Files for one run, which keeps its command line short. */
const BATCH = 500;
const PATIENCE = 60_000;
const LONGEST = 400;

interface Sample {
  readonly piece: Piece;
  readonly path: string;
}

export class Checker {
  readonly #app: App;
  readonly #tool: string;
  readonly #scratch: string;

  /** `scratch` is a folder that can be written. */
  constructor(app: App, tool: string, scratch: string) {
    this.#app = app;
    this.#tool = tool;
    this.#scratch = scratch;
  }

  /** What is wrong with a whole configuration. Its rule files have been checked, as pieces. */
  async whole(path: string): Promise<string | undefined> {
    const command = this.#app === "prometheus" ? ["check", "config", "--syntax-only"] : ["check-config"];
    const { code, output } = await this.#inFolder((folder) => this.#run([...command, path], folder));
    if (code === null) throw new Error(`${this.#tool} was killed.`);
    return code === 0 ? undefined : messageIn(output, path);
  }

  /** What is wrong with each piece that is refused. `global` is that section of the configuration. */
  async pieces(pieces: readonly Piece[], global: unknown): Promise<Map<Piece, string>> {
    const refused = new Map<Piece, string>();
    const contents = {
      config: ({ scrapeConfigs = [], remoteWrites = [] }: Piece): unknown =>
        scrapeConfigs.length + remoteWrites.length > 0 && {
          global,
          scrape_configs: scrapeConfigs,
          remote_write: remoteWrites,
        },
      rules: ({ ruleGroups: groups = [] }: Piece): unknown => groups.length > 0 && { groups },
    };
    for (const [what, contentOf] of Object.entries(contents)) {
      const relevant = pieces.filter(contentOf);
      for (let from = 0; from < relevant.length; from += BATCH) {
        await this.#inFolder((folder) => {
          const samples = relevant.slice(from, from + BATCH).map((piece, at) => {
            writeFileSync(join(folder, `${at}.yaml`), serialise(contentOf(piece)));
            return { piece, path: join(folder, `${at}.yaml`) };
          });
          return this.#judge(what, samples, folder, refused);
        });
      }
    }
    return refused;
  }

  /** One run judges many files. Their folder's name is random, so no text in one can pass for another's verdict. */
  async #judge(
    what: string,
    samples: readonly Sample[],
    folder: string,
    refused: Map<Piece, string>,
  ): Promise<void> {
    const { code, output } = await this.#run(
      ["check", what, "--lint=none", ...samples.map(({ path }) => path)],
      folder,
    );
    const sections = output.split(`Checking ${folder}/`).slice(1);
    if (sections.length === 0) throw new Error(`${this.#tool} did not run: ${messageIn(output, folder)}`);
    for (const [at, sample] of samples.entries()) {
      const section = sections[at] ?? "";
      if (section.includes("FAILED:")) refused.set(sample.piece, messageIn(section, sample.path));
      else if (section.includes("SUCCESS:")) continue;
      else if (samples.length > 1) {
        // The run ended here, perhaps through no fault of this file.
        await this.#judge(what, [sample], folder, refused);
        if (at + 1 < samples.length) await this.#judge(what, samples.slice(at + 1), folder, refused);
        return;
      } else {
        const cause = /^panic: .*/m.exec(section)?.[0] ?? (code === null ? "it was killed" : `code ${code}`);
        refused.set(sample.piece, `promtool could not finish checking it: ${cause}`.slice(0, LONGEST));
      }
    }
  }

  /** Verdicts go to one stream and causes to the other: only a shared file keeps them in order. */
  async #run(args: readonly string[], folder: string): Promise<{ code: number | null; output: string }> {
    const path = join(folder, "output");
    const file = openSync(path, "w");
    const child = spawn(this.#tool, args, { stdio: ["ignore", file, file] });
    const timer = setTimeout(() => child.kill("SIGKILL"), PATIENCE);
    try {
      const [code] = await once(child, "exit");
      return { code, output: readFileSync(path, "utf8") };
    } finally {
      clearTimeout(timer);
      closeSync(file);
    }
  }

  async #inFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
    const folder = mkdtempSync(join(this.#scratch, "check-"));
    try {
      return await use(folder);
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
}

/** Without paths and positions, which mean nothing to the author and differ between Pods. */
function messageIn(output: string, path: string): string {
  return output
    .slice(output.includes("FAILED:") ? output.indexOf("FAILED:") + "FAILED:".length : 0)
    .replaceAll(`parsing YAML file ${path}: `, "")
    .replaceAll(`${path}: `, "")
    .replace(/^\s*(\d+:\d+: |line \d+: )+|amtool: error: .*/gm, "")
    .replace(/\s+/g, " ")
    .trim()
    .slice(0, LONGEST)
    .toWellFormed();
}
