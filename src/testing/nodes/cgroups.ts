import { existsSync, readdirSync, readFileSync } from "node:fs";
import { mkdir, rmdir, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { eventually } from "../wait.ts";

/** A cgroup's folder in one hierarchy. `controllers` is as in /proc/self/cgroup, and empty for cgroup v2. */
export interface Place {
  readonly controllers: string;
  readonly path: string;
}

const NEEDED = ["cpu", "memory", "pids"];

/**
 * The folders under which this process may make a cluster's cgroups: its own, so that its limits hold.
 * In cgroup v2 a cgroup with processes cannot share out controllers, so there it is the nearest one above that does.
 */
export function parentPlaces(read: (path: string) => string = readText): Place[] {
  const mounts = read("/proc/self/mountinfo")
    .split("\n")
    .map((line) => {
      const [before = "", after = ""] = line.split(" - ");
      const [, , , root = "", point = ""] = before.split(" ");
      const [type, , options = ""] = after.split(" ");
      return { root, point, type, options: options.split(",") };
    });
  const own = [...read("/proc/self/cgroup").matchAll(/^\d+:([^:]*):(.*)$/gm)].flatMap(
    ([, controllers = "", path = ""]) => {
      const mount = mounts.find(({ type, options }) =>
        controllers
          ? type === "cgroup" && options.includes(controllers.split(",")[0] ?? "")
          : type === "cgroup2",
      );
      return mount
        ? [{ controllers, path: join(mount.point, relative(mount.root, path)), top: mount.point }]
        : [];
    },
  );
  const legacy = own
    .filter(({ controllers }) => controllers)
    .map(({ controllers, path }) => ({ controllers, path }));
  const present = legacy.flatMap(({ controllers }) => controllers.split(","));
  if ([...NEEDED, "freezer"].every((each) => present.includes(each))) return legacy;
  const unified = own.find(({ controllers }) => !controllers);
  for (let path = unified?.path; unified && path?.startsWith(unified.top); path = dirname(path)) {
    const shared = read(join(path, "cgroup.subtree_control")).split(/\s+/);
    if (NEEDED.every((each) => shared.includes(each))) return [{ controllers: "", path }];
  }
  throw new SetpointError(
    "Nodes need the cpu, memory and pids cgroup controllers, and no cgroup here hands them on: in a container, delegate them, or use kind or k3d.",
  );
}

function readText(path: string): string {
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}

/** One of our cgroups, in every hierarchy, with all that is below it. */
export class Cgroup {
  readonly places: readonly Place[];

  constructor(places: readonly Place[]) {
    this.places = places;
  }

  get isUnified(): boolean {
    return this.places[0]?.controllers === "";
  }

  child(name: string): Cgroup {
    return new Cgroup(this.places.map((place) => ({ ...place, path: join(place.path, name) })));
  }

  /** A `branch` holds cgroups, and no processes of its own. */
  async create(role: "branch" | "leaf"): Promise<void> {
    for (const { controllers, path } of this.places) {
      try {
        await mkdir(path, { recursive: true });
        for (const file of controllers.includes("cpuset") ? ["cpuset.cpus", "cpuset.mems"] : [])
          await writeFile(join(path, file), readText(join(dirname(path), file)));
        if (!this.isUnified || role === "leaf") continue;
        const all = readText(join(path, "cgroup.controllers")).replace(/\w+/g, "+$&");
        await writeFile(join(path, "cgroup.subtree_control"), all);
      } catch (error) {
        throw new SetpointError(
          `Cannot make a cgroup (${messageOf(error)}): nodes need to write under /sys/fs/cgroup.`,
        );
      }
    }
  }

  /** A command that joins this cgroup and then becomes the given one. */
  around(command: readonly string[]): string[] {
    const script = `while [ "$1" != -- ]; do echo 0 >"$1/cgroup.procs" || exit; shift; done; shift; exec "$@"`;
    return ["/bin/sh", "-c", script, "setpoint", ...this.places.map(({ path }) => path), "--", ...command];
  }

  async freeze(): Promise<void> {
    const folder = this.#freezer;
    await eventually(async () => {
      await this.#setFrozen(folder, true);
      return /^(frozen 1|FROZEN)$/m.test(
        readText(join(folder, this.isUnified ? "cgroup.events" : "freezer.state")),
      );
    });
  }

  thaw(): Promise<void> {
    return this.#setFrozen(this.#freezer, false);
  }

  /** Kills every process in it, and removes it. */
  async destroy(): Promise<void> {
    await eventually(async () => {
      for (const folder of foldersIn(this.#freezer)) {
        // Processes of a PID namespace that we cannot see are listed as 0.
        for (const pid of readText(join(folder, "cgroup.procs")).split("\n").map(Number))
          if (pid > 1) kill(pid);
        // In cgroup v1 a frozen process does not even die.
        await this.#setFrozen(folder, false);
      }
      for (const { path } of this.places) for (const folder of foldersIn(path)) await rmdir(folder);
      return true;
    });
  }

  get #freezer(): string {
    const place = this.places.find(
      ({ controllers }) => controllers === "" || controllers.includes("freezer"),
    );
    if (!place) throw new SetpointError("The cluster's record names no freezer cgroup.");
    return place.path;
  }

  #setFrozen(folder: string, frozen: boolean): Promise<void> {
    if (this.isUnified) return writeFile(join(folder, "cgroup.freeze"), frozen ? "1" : "0");
    return writeFile(join(folder, "freezer.state"), frozen ? "FROZEN" : "THAWED");
  }
}

/** Deepest first. */
function foldersIn(path: string): string[] {
  if (!existsSync(path)) return [];
  const inner = readdirSync(path, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  return [...inner.flatMap(({ name }) => foldersIn(join(path, name))), path];
}

function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}
