// The data folders on a volume. Whatever makes or rewrites one works on a draft, so a folder in place is always whole.
import {
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { PATHS } from "../names.ts";
import { LIMITS } from "../parameters.ts";
import { run } from "./programs.ts";

export interface Control {
  readonly systemID: string;
  readonly isShutDown: boolean;
  /** The latest that it has written on or replayed, as far as the control file knows. */
  readonly timeline: number;
  readonly checkpoint: string;
  readonly limits: Readonly<Record<string, number>>;
}

export class DataFolder {
  readonly path: string;
  readonly draft: string;

  constructor(major: number) {
    this.path = join(PATHS.volume, String(major));
    this.draft = `${this.path}.draft`;
  }

  get exists(): boolean {
    return existsSync(join(this.path, "PG_VERSION"));
  }

  async clearDraft(): Promise<void> {
    await rm(this.draft, { recursive: true, force: true });
    mkdirSync(this.draft, { mode: 0o700 });
  }

  /** The draft takes the place of whatever is there. */
  async publish(): Promise<void> {
    await this.discard();
    move(this.draft, this.path);
  }

  /** For changes that spoil the data if they are cut short. */
  async withdraw(): Promise<void> {
    await rm(this.draft, { recursive: true, force: true });
    move(this.path, this.draft);
  }

  async discard(): Promise<void> {
    const trash = `${this.path}.trash`;
    await rm(trash, { recursive: true, force: true });
    if (existsSync(this.path)) move(this.path, trash);
    await rm(trash, { recursive: true, force: true });
  }

  /** Undoes what pg_upgrade does to keep an old folder from being started. */
  reopen(): void {
    const control = join(this.path, "global/pg_control");
    if (!existsSync(control) && existsSync(`${control}.old`)) move(`${control}.old`, control);
  }
}

/** The major versions that have a folder or a draft on the volume. */
export function majorsOnVolume(): number[] {
  const names = readdirSync(PATHS.volume).filter((name) => /^\d+(\.draft|\.trash)?$/.test(name));
  return [...new Set(names.map((name) => Number.parseInt(name, 10)))];
}

export async function removeMajor(major: number): Promise<void> {
  const folder = new DataFolder(major);
  await folder.discard();
  await rm(folder.draft, { recursive: true, force: true });
}

export async function initialise(path: string, locale: string, signal?: AbortSignal): Promise<void> {
  const options = ["--username=postgres", "--encoding=UTF8", "--data-checksums", "--auth=reject"];
  await run("initdb", [...options, `--locale=${locale}`, `--pgdata=${path}`], { signal });
}

export async function controlOf(path: string, program = "pg_controldata"): Promise<Control> {
  const lines = (await run(program, [path])).split("\n");
  const field = (name: string): string =>
    lines
      .find((line) => line.startsWith(`${name}:`))
      ?.slice(name.length + 1)
      .trim() ?? "";
  const timelines = ["Latest checkpoint's TimeLineID", "Min recovery ending loc's timeline"];
  return {
    systemID: field("Database system identifier"),
    isShutDown: field("Database cluster state") === "shut down",
    timeline: Math.max(...timelines.map((name) => Number(field(name)))),
    checkpoint: field("Latest checkpoint location"),
    limits: Object.fromEntries(
      Object.entries(LIMITS).map(([name, [, title]]) => [name, Number(field(`${title} setting`))]),
    ),
  };
}

/** All or nothing, and on the disk when it returns. */
export function save(path: string, content: string): void {
  writeFileSync(`${path}.next`, content, { mode: 0o600, flush: true });
  move(`${path}.next`, path);
}

function move(from: string, to: string): void {
  renameSync(from, to);
  const folder = openSync(dirname(to), "r");
  fsyncSync(folder);
  closeSync(folder);
}
