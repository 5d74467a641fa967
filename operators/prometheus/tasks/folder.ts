import {
  existsSync,
  mkdirSync,
  readdirSync,
  readlinkSync,
  renameSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, join } from "node:path";
import { digest } from "../exchange/bundle.ts";
import { TOKEN_FILE } from "../names.ts";
import type { Files } from "./render.ts";

/**
 * The volume that the server reads. Each set of files is a generation, and the link `current` swaps them at
 * once. The link `good` is the last that was loaded, and `pending` says that the server must still be told.
 * All of that is on the volume, so a helper that is restarted carries on.
 */
export class LiveFolder {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
    mkdirSync(join(path, "files"), { recursive: true });
  }

  get isPending(): boolean {
    return existsSync(join(this.path, "pending"));
  }

  get isEmpty(): boolean {
    return this.#target("current") === undefined;
  }

  /** Their names are hashes of their contents, so they can be added ahead of the configuration that uses them. */
  addFiles(files: Readonly<Record<string, string>>): void {
    for (const [name, text] of Object.entries(files)) {
      const path = join(this.path, "files", basename(name));
      if (!existsSync(path)) this.#put(path, (draft) => writeFileSync(draft, text));
    }
  }

  writeToken(token: string): void {
    this.#put(join(this.path, TOKEN_FILE), (draft) => writeFileSync(draft, token));
  }

  /** Gives the generation's name. */
  write(files: Files): string {
    const generation = `generation-${digest(JSON.stringify([...files]))}`;
    if (existsSync(join(this.path, generation))) return generation;
    this.#put(join(this.path, generation), (draft) => {
      mkdirSync(join(draft, "rules"), { recursive: true });
      for (const [name, text] of files) writeFileSync(join(draft, name), text);
    });
    return generation;
  }

  activate(generation: string): void {
    if (this.#target("current") === generation) return;
    writeFileSync(join(this.path, "pending"), "");
    this.#link("current", generation);
  }

  /** Goes back to the last generation that was loaded. */
  revert(): void {
    const good = this.#target("good");
    if (good) this.activate(good);
  }

  /** The server has what is current, or will start with it. */
  confirm(): void {
    const current = this.#target("current");
    if (current) this.#link("good", current);
    rmSync(join(this.path, "pending"), { force: true });
  }

  /** Removes the generations that no link names, and with `files`, any file but those. */
  sweep(files?: Readonly<Record<string, string>>): void {
    const kept = [
      "files",
      TOKEN_FILE,
      "pending",
      "current",
      "good",
      this.#target("current"),
      this.#target("good"),
    ];
    for (const name of readdirSync(this.path))
      if (!kept.includes(name)) rmSync(join(this.path, name), { recursive: true });
    for (const name of files ? readdirSync(join(this.path, "files")) : [])
      if (files?.[name] === undefined) rmSync(join(this.path, "files", name));
  }

  #target(link: string): string | undefined {
    return existsSync(join(this.path, link)) ? readlinkSync(join(this.path, link)) : undefined;
  }

  #link(link: string, generation: string): void {
    this.#put(join(this.path, link), (draft) => symlinkSync(generation, draft));
  }

  #put(path: string, make: (draft: string) => void): void {
    const draft = join(this.path, "draft");
    rmSync(draft, { recursive: true, force: true });
    make(draft);
    renameSync(draft, path);
  }
}
