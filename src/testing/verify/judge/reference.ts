import { policyOf } from "../../../runtime/children/marks.ts";
import type { FieldChange } from "../../../runtime/record.ts";
import { diffOf, isWithin } from "../../../runtime/seeing/diff.ts";
import type { Recording } from "../trial/recording.ts";
import type { Live } from "../world/observer.ts";
import { typeOf } from "../world/workloads.ts";
import { isOneOff, isRetained, type Naming, type Shape, type Snapshot, shapesOf, titleOf } from "./state.ts";
import type { Difference } from "./violation.ts";

/** "loose" sets retained and created-once children aside. */
export type Strictness = "exact" | "loose";

/** What clean runs of a scenario agree on. Whatever differs between them is masked. */
export class Reference {
  readonly runs: readonly [Recording, ...Recording[]];
  /** Masks that were learned from another scenario hold here too. */
  readonly #base: Reference | undefined;
  readonly #stableTitles: ReadonlySet<string>;
  readonly #varyingKinds = new Set<string>();
  readonly #fields = new Map<string, Set<string>>();
  /** For each step, the objects that only some clean runs had. */
  readonly #optional: Set<string>[];
  readonly #expected: Map<string, Shape>[];

  constructor(runs: readonly [Recording, ...Recording[]], base?: Reference) {
    this.runs = runs;
    this.#base = base;
    const titles = runs.map(
      ({ states }) =>
        new Map(
          states.flatMap(({ namespace, sightings }) =>
            sightings.map(({ address }) => [titleOf(address, namespace), address.kind.kind]),
          ),
        ),
    );
    const all = titles.flatMap((each) => [...each]);
    this.#stableTitles = new Set(
      all.map(([title]) => title).filter((title) => titles.every((each) => each.has(title))),
    );
    for (const [title, kind] of all) if (!this.#stableTitles.has(title)) this.#varyingKinds.add(kind);

    const [first, ...others] = runs;
    this.#expected = first.states.map((state) => shapesOf(state, this.varies));
    this.#optional = this.#expected.map((expected, step) => {
      const found = others.flatMap(({ states }) =>
        states[step] ? differences(expected, shapesOf(states[step], this.varies)) : [],
      );
      for (const { object, fields } of found)
        this.#fields.set(
          object,
          new Set([...(this.#fields.get(object) ?? []), ...fields.map(({ path }) => path)]),
        );
      return new Set(found.filter(({ state }) => state !== "different").map(({ object }) => object));
    });
  }

  readonly varies: Naming = (title, kind) =>
    Boolean(this.#base?.varies(title, kind)) ||
    (this.#varyingKinds.has(kind) && !this.#stableTitles.has(title));

  /** The objects that every clean run had after a step. */
  shapesAfter(step: number): [string, Shape][] {
    return [...(this.#expected[step] ?? [])].filter(([title]) => !this.#optional[step]?.has(title));
  }

  isMasked(title: string, path: string): boolean {
    const own = [...(this.#fields.get(title) ?? [])].some((field) => isWithin(path, field));
    return own || Boolean(this.#base?.isMasked(title, path));
  }

  /** A Secret with a random value holds a generated password, which is made once. Setpoint's say what they are. */
  isGeneratedSecret(title: string, object: Live): boolean {
    if (policyOf(object)) return false;
    const random = [...(this.#fields.get(title) ?? [])].some((path) => isWithin(path, "data"));
    return typeOf(object) === "/Secret" && (random || Boolean(this.#base?.isGeneratedSecret(title, object)));
  }

  /** The masked fields, for the report. */
  get masks(): string[] {
    return [...this.#fields]
      .flatMap(([title, paths]) => [...paths].map((path) => `${title}: ${path}`))
      .sort();
  }

  /** How a snapshot differs from the clean runs' after the same step. */
  compare(step: number, snapshot: Snapshot, strictness: Strictness): Difference[] {
    const [expected = new Map<string, Shape>(), actual] = [
      this.#expected[step],
      shapesOf(snapshot, this.varies),
    ];
    return differences(expected, actual).flatMap((difference) => {
      const { object: title, state } = difference;
      const shape = expected.get(title) ?? actual.get(title);
      if (!shape || (strictness === "loose" && this.#isAside(title, shape, state))) return [];
      if (state !== "different")
        return shape.origin === "other" || this.#optional[step]?.has(title) ? [] : difference;
      const fields = difference.fields.filter(
        (field) =>
          !this.isMasked(title, field.path) &&
          !(
            strictness === "loose" &&
            (isStickyDefault(shape, field) || isStickyList(shape, field) || isLastPlan(field))
          ),
      );
      return fields.length > 0 ? { ...difference, fields } : [];
    });
  }

  /** How often clean runs had deleted a volume claim by the end of a step. */
  deletionsOf(claim: string, step: number): number {
    const same = (title: string): boolean =>
      title === claim || [title, claim].every((each) => this.varies(each, "PersistentVolumeClaim"));
    return Math.max(
      ...this.runs.map(
        ({ lostClaims }) => lostClaims.filter((lost) => same(lost.title) && lost.step <= step).length,
      ),
    );
  }

  #isAside(title: string, { object, origin }: Shape, state: Difference["state"]): boolean {
    if (origin === "scenario") return false;
    return (
      isRetained(object) ||
      isOneOff(object) ||
      (state === "different" && this.isGeneratedSecret(title, object))
    );
  }
}

/** The server derives a pull policy from the first image that it is given, and keeps it when the image changes. */
function isStickyDefault({ object }: Shape, { path, from }: FieldChange): boolean {
  if (!path.endsWith(".imagePullPolicy")) return false;
  const image = diffOf({}, object).find((field) => field.path === path.replace(/PullPolicy$/, ""))?.to;
  return typeof image === "string" && from === (/:(?!latest$)[^/]+$/.test(image) ? "IfNotPresent" : "Always");
}

/** An apply cannot take away a list with keys that it once sent empty. */
function isStickyList({ origin }: Shape, { from, to }: FieldChange): boolean {
  return origin === "child" && from === undefined && Array.isArray(to) && to.length === 0;
}

/** Which KUDO plan ran last depends on the way that was taken. How it ended does not. */
function isLastPlan({ path }: FieldChange): boolean {
  return path.startsWith("status.lastPlan.") && path !== "status.lastPlan.state";
}

function differences(expected: ReadonlyMap<string, Shape>, actual: ReadonlyMap<string, Shape>): Difference[] {
  return [...new Set([...expected.keys(), ...actual.keys()])].flatMap((object): Difference | [] => {
    const [wanted, found] = [expected.get(object), actual.get(object)];
    if (!wanted || !found) return { object, state: wanted ? "missing" : "unexpected", fields: [] };
    const fields = diffOf(wanted.content, found.content);
    return fields.length > 0 ? { object, state: "different", fields } : [];
  });
}
