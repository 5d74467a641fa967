import type { Change } from "../../cache/mirror.ts";
import type { Stored } from "../../wire/object.ts";
import { type Cause, objectName, type Write } from "../record.ts";
import { diffOf, isWithin } from "./diff.ts";
import { Flights, type Suspicion } from "./flights.ts";

/** The reconciles of this operator that led, one waking the next, to a write. */
export interface Trail {
  /** The one that wrote. */
  readonly by: string;
  readonly hops: number;
  /** Absent once there are too many to list. */
  readonly through: readonly string[] | undefined;
}

/** A reconcile that writes. */
interface Writer {
  readonly trail: Trail;
}

/** A cause, with what it takes to tell whose doing it was. Once that is known, it keeps no object alive. */
export interface Wake extends Cause {
  readonly uid?: string;
  readonly version?: string;
  trail?: Trail;
  /** Set while a reply may yet show the event to be our own. */
  doubt?: Suspicion<Writer>;
}

/** One of our recent writes to an object. */
interface Mark {
  readonly trail: Trail;
  /** Absent for a delete. */
  readonly version: string | undefined;
  /** Until when a change of the object's status counts as its controller's answer to this write. */
  readonly answeredUntil: number;
}

const MAX_FIELDS = 8;
const MAX_LISTED = 32;
/** A trail that is too wide to list has come round again if it is this long. */
const ROUND_TRIP = 12;
const MARKS_EACH = 8;
const GENERATION = 512;
const ANSWER_TIME = 10_000;

function wakeOf({ type, object, previous }: Change): Wake {
  const { uid, resourceVersion: version } = object.metadata;
  if (type !== "changed" || !previous) return { type, object: objectName(object), uid, version };
  const fields = diffOf(previous, object, MAX_FIELDS).map(({ path }) => path);
  // Only a Secret's metadata is watched.
  if (fields.length === 0 && object.kind === "Secret" && object.apiVersion === "v1") fields.push("data");
  return { type, object: objectName(object), fields, uid, version };
}

export function passesThrough({ through, hops }: Trail, id: string): boolean {
  return through ? through.includes(id) : hops >= ROUND_TRIP;
}

/** The trail of a reconcile's writes. Any news from outside makes it the start of a new one. */
export function extend(id: string, behind: readonly (Trail | undefined)[]): Trail {
  const trails = behind.filter((trail) => trail !== undefined);
  if (trails.length === 0 || trails.length < behind.length) return { by: id, hops: 1, through: [id] };
  const through = [...new Set([id, ...trails.flatMap((trail) => trail.through ?? [])])];
  const listed = through.length <= MAX_LISTED && trails.every((trail) => trail.through);
  return {
    by: id,
    hops: Math.min(...trails.map(({ hops }) => hops)) + 1,
    through: listed ? through : undefined,
  };
}

/** An operator's last few hundred writes, by which it knows the events that it caused itself. */
export class Trails {
  readonly flights = new Flights<Writer>();
  #recent = new Map<string, Mark[]>();
  #older = new Map<string, Mark[]>();

  mark(trail: Trail, action: Write["action"], before: Stored | undefined, written: Stored): void {
    const { uid, resourceVersion, generation } = written.metadata;
    const observed = (written as { status?: { observedGeneration?: unknown } }).status?.observedGeneration;
    // A controller that reports observedGeneration is bound to answer a new one.
    const answered =
      action === "created" ||
      (observed !== undefined && before !== undefined && before.metadata.generation !== generation);
    const mark = {
      trail,
      version: action === "deleted" || action === "pruned" ? undefined : resourceVersion,
      answeredUntil: answered ? performance.now() + ANSWER_TIME : 0,
    };
    this.#recent.set(uid, [...this.#marksOf(uid).slice(1 - MARKS_EACH), mark]);
    if (this.#recent.size < GENERATION) return;
    this.#older = this.#recent;
    this.#recent = new Map();
  }

  /** Call as the event comes: only the writes that are under way then can have made it. */
  describe(change: Change): Wake {
    const wake = wakeOf(change);
    const doubt = !this.behind(wake) && wake.object && this.flights.to(wake.object);
    if (!doubt) return wake;
    const settle = (): void => {
      wake.doubt = undefined;
      this.behind(wake);
    };
    wake.doubt = { writer: doubt.writer, landed: doubt.landed.then(settle) };
    return wake;
  }

  /** The trail that led to an event or, while a reply is awaited, the one that probably did. */
  presumed(wake: Wake): Trail | undefined {
    return this.behind(wake) ?? wake.doubt?.writer.trail;
  }

  /** The trail that led to an event, if it is known to be our doing. */
  behind(wake: Wake): Trail | undefined {
    if (wake.trail || wake.uid === undefined) return wake.trail;
    const marks = this.#marksOf(wake.uid);
    const mark =
      marks.find(({ version }) => version === wake.version) ??
      marks.findLast(({ version, answeredUntil }) =>
        version === undefined ? true : isAnswer(wake) && performance.now() < answeredUntil,
      );
    wake.trail = mark?.trail;
    return wake.trail;
  }

  #marksOf(uid: string): readonly Mark[] {
    return this.#recent.get(uid) ?? this.#older.get(uid) ?? [];
  }
}

/** Controllers write their annotations, such as a Deployment's revision, along with the status. */
function isAnswer({ fields }: Wake): boolean {
  return (
    fields?.every((field) => isWithin(field, "status") || isWithin(field, "metadata.annotations")) ?? false
  );
}
