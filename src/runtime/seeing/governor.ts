import { stringifyJson } from "../../wire/json.ts";
import type { Stored } from "../../wire/object.ts";
import type { Drift } from "../children/drift.ts";
import { type FieldChange, type ObjectName, type Slowdown, titleOf, type Write } from "../record.ts";
import { isWithin } from "./diff.ts";
import { passesThrough, type Wake } from "./trails.ts";

/** A write, with what it overwrote. */
export interface Deed extends Write {
  readonly before?: Stored;
  readonly drift?: Drift;
}

/** One reconcile, as the governor sees it. The trails of its wakes have been looked up. */
export interface Round {
  /** What trails call this object's reconciles. */
  readonly id: string;
  readonly manager: string;
  readonly wakes: readonly Wake[];
  readonly deeds: readonly Deed[];
  readonly now: number;
}

interface Place {
  readonly object: ObjectName;
  readonly field: string;
}

interface Contest extends Place {
  readonly manager?: string;
  /** What we wrote, if it is a fight only when we write the same each time. */
  readonly value?: string;
}

/** Rounds that followed closely on each other. */
interface Streak {
  readonly rounds: number;
  /** How long the next round is held back, and until when. */
  readonly delay: number;
  readonly heldUntil: number;
  /** It ends if no round comes by then. */
  readonly expires: number;
}

const PACES = {
  loop: { prompt: 20, gap: 5000 },
  // Long enough to see an autoscaler, which acts every 15 s, or a GitOps tool's self-healing.
  fight: { prompt: 5, gap: 60_000 },
  // Pods are deleted now and then in the ordinary way.
  deletion: { prompt: 5, gap: 2000 },
} as const;
const FIRST_DELAY = 1000;
const MAX_DELAY = 30_000;
const MAX_FIGHTS = 16;
const MAX_OBJECTS = 64;
const WHOLE = "(the whole object)";

function advance(streak: Streak | undefined, pace: keyof typeof PACES, now: number): Streak {
  const { prompt, gap } = PACES[pace];
  const rounds = (streak?.rounds ?? 0) + 1;
  const delay = rounds < prompt ? 0 : Math.min(FIRST_DELAY * 2 ** (rounds - prompt), MAX_DELAY);
  return { rounds, delay, heldUntil: now + delay, expires: now + delay + gap };
}

/** Finds one object's hot loop and fights, and says which of its wakes to hold back. */
export class Governor {
  #loop: (Streak & { readonly places: readonly Place[]; readonly objects: readonly string[] }) | undefined;
  readonly #fights = new Map<string, Streak & Contest>();

  /** Whether a reconcile could begin a streak. Most cannot, and their objects need no governor. */
  static concerns(round: Round): boolean {
    return round.deeds.length > 0 && (isSelfCaused(round) || contestsIn(round).length > 0);
  }

  judge(round: Round): void {
    this.#expire(round.now);
    this.#judgeLoop(round);
    for (const contest of contestsIn(round)) {
      const key = keyOfPlace(contest);
      const earlier = this.#fights.get(key);
      if (!earlier && this.#fights.size >= MAX_FIGHTS) continue;
      const streak = earlier?.value === contest.value ? earlier : undefined;
      this.#fights.set(key, {
        ...contest,
        ...advance(streak, contest.field === WHOLE ? "deletion" : "fight", round.now),
      });
    }
  }

  isCalm(now: number): boolean {
    this.#expire(now);
    return !this.#loop && this.#fights.size === 0;
  }

  /** Why the object is being slowed, if it is. A fight explains more than the loop that it can cause. */
  slowdown(now: number): Slowdown | undefined {
    this.#expire(now);
    for (const { object, field, manager, delay } of this.#fights.values()) {
      if (delay === 0) continue;
      const other = manager ? `The field manager ${JSON.stringify(manager)}` : "Another writer";
      const message =
        field === WHOLE
          ? `Something keeps deleting ${titleOf(object)}, so making it again is slowed. Stop what deletes it.`
          : `${other} keeps changing ${field} of ${titleOf(object)}, so repairs are slowed. Leave that field to one of them.`;
      return { type: "fight", object, field, manager, message, delay };
    }
    const [place] = this.#loop?.places ?? [];
    if (!place || !this.#loop?.delay) return undefined;
    const message = `The reconcile keeps waking itself by changing ${place.field} of ${titleOf(place.object)}, so it is slowed. Write the same value each time.`;
    return { type: "loop", ...place, message, delay: this.#loop.delay };
  }

  /** For how many more milliseconds this wake must wait. */
  holds(wake: Wake, id: string, self: ObjectName, now: number): number {
    let until = wake.trail && passesThrough(wake.trail, id) ? (this.#loop?.heldUntil ?? 0) : 0;
    for (const { object, field, heldUntil } of this.#fights.values()) {
      if (!wake.object || titleOf(wake.object) !== titleOf(object)) continue;
      // An edit of the object itself, or its deletion, is never held.
      const contested = (path: string): boolean => path === field || isWithin(path, "status");
      if (titleOf(object) !== titleOf(self) || wake.fields?.every(contested))
        until = Math.max(until, heldUntil);
    }
    return Math.max(0, until - now);
  }

  #judgeLoop(round: Round): void {
    const loop = this.#loop;
    const places = placesIn(round.deeds);
    const written = new Set(places.map(keyOfPlace));
    const again = loop?.places.filter((place) => written.has(keyOfPlace(place))) ?? [];
    if (isSelfCaused(round) && places.length > 0) {
      // Reaching one more object is progress, even if a count of them is rewritten each time.
      const known = loop?.objects ?? [];
      const reached = [...new Set(places.map(keyOfObject))].filter((object) => !known.includes(object));
      const going = again.length > 0 && reached.length === 0;
      this.#loop = {
        places: going ? again : places,
        objects: [...reached, ...known.slice(0, Math.max(MAX_OBJECTS, places.length))],
        ...advance(going ? loop : undefined, "loop", round.now),
      };
    } else if (!loop || again.length === 0 || (loop.delay === 0 && round.wakes.some(isNews))) {
      // A write that news from outside can explain is ordinary work, however often it comes.
      this.#loop = undefined;
    } else {
      this.#loop = {
        ...loop,
        heldUntil: round.now + loop.delay,
        expires: round.now + loop.delay + PACES.loop.gap,
      };
    }
  }

  #expire(now: number): void {
    if (this.#loop && this.#loop.expires < now) this.#loop = undefined;
    for (const [key, { expires }] of this.#fights) if (expires < now) this.#fights.delete(key);
  }
}

/** Whether a wake says that something happened, and not only that time has passed. */
export function isNews({ type }: Wake): boolean {
  return type !== "timer" && type !== "retry";
}

function isSelfCaused({ wakes, id }: Round): boolean {
  return (
    wakes.some(({ trail }) => trail && passesThrough(trail, id)) &&
    wakes.every((wake) => wake.trail || !isNews(wake))
  );
}

function keyOfObject({ object, field }: Place): string {
  // A child with a random name is another object each time.
  return field === "metadata.name" ? object.kind : titleOf(object);
}

function keyOfPlace(place: Place): string {
  return `${keyOfObject(place)} ${place.field}`;
}

/** Beside other writes, the status only reports on them. */
function placesIn(deeds: readonly Deed[]): Place[] {
  const pruned = new Set(deeds.filter(({ action }) => action === "pruned").map(({ object }) => object.kind));
  const acts = deeds.filter(
    ({ action, diff }) => action !== "status" && (diff?.length !== 0 || action === "created"),
  );
  return (acts.length > 0 ? acts : deeds).flatMap(({ action, object, diff = [] }) => {
    if (action === "created" && pruned.has(object.kind)) return [{ object, field: "metadata.name" }];
    if (action === "created" || action === "deleted") return [{ object, field: WHOLE }];
    return diff.map(({ path }) => ({ object, field: path }));
  });
}

/** The writes that undid what someone else had just done. */
function contestsIn({ deeds, wakes, id, manager: ours }: Round): Contest[] {
  return deeds.flatMap(({ action, object, diff = [], before, drift }): Contest[] => {
    if (action === "repaired") {
      const field = drift?.path ?? diff[0]?.path;
      return field === undefined ? [] : [{ object, field, manager: drift?.manager }];
    }
    const theirs = wakes.filter(
      (wake) =>
        wake.object?.name === object.name &&
        titleOf(wake.object) === titleOf(object) &&
        wake.trail?.by !== id,
    );
    if (action === "created")
      return theirs.some(({ type }) => type === "deleted") ? [{ object, field: WHOLE }] : [];
    const undone = diff.find(
      ({ path, to }) => to !== undefined && theirs.some(({ fields }) => fields?.includes(path)),
    );
    if (!undone || !before) return [];
    const manager = managerOf(before, undone);
    // Under our own name, the other side is a second copy of this operator.
    return [
      { object, field: undone.path, manager, value: manager === ours ? undefined : stringifyJson(undone.to) },
    ];
  });
}

/** Who last set a field, as far as its path can be followed by names. */
function managerOf({ metadata }: Stored, { path, from }: FieldChange): string | undefined {
  if (from === undefined) return undefined;
  const steps = [...path.matchAll(/\[("(?:[^"\\]|\\.)*")\]|\[[^\]]*\]|([\w-]+)/g)].map(([, quoted, plain]) =>
    quoted ? `f:${JSON.parse(quoted)}` : `f:${plain}`,
  );
  const depthOf = (fields: unknown): number => {
    let node = fields as Record<string, unknown> | undefined;
    const missing = steps.findIndex((step) => !(node = node?.[step] as typeof node));
    return missing < 0 ? steps.length : missing;
  };
  const claims = (metadata.managedFields ?? []).map(({ manager, fieldsV1, time = "" }) => ({
    manager,
    time,
    depth: depthOf(fieldsV1),
  }));
  return claims
    .filter(({ depth }) => depth > 0)
    .sort((a, b) => b.depth - a.depth || b.time.localeCompare(a.time))[0]?.manager;
}
