import fc from "fast-check";
import { expect, it } from "vitest";
import { api, catalogOf, pkg, release } from "../catalog/fixtures/catalogs.ts";
import { Unsatisfiable } from "./request.ts";
import { resolve } from "./resolve.ts";

// The oracle shares no logic with the resolver: versions are whole numbers, and it tries every combination.
const PACKAGES = ["a", "b", "c", "d", "e"];
const major = fc.integer({ min: 1, max: 3 });
const kind = fc.constantFrom("K", "L", "M", "N", "O");
const numberOf = (text: string) => Number(/\d+/.exec(text)?.[0]);

const simple = fc.oneof(
  kind.map((name) => ({ api: api(name) })),
  fc
    .tuple(fc.constantFrom(...PACKAGES), fc.constantFrom(">=", "<=", "!"), major)
    .map(([name, sign, at]) => ({ package: name, range: `${sign}${at}.0.0` })),
);
const parts = fc.array(simple, { minLength: 1, maxLength: 2 });
const requirement = fc.oneof(
  { weight: 5, arbitrary: simple },
  parts.map((any) => ({ any })),
  fc.tuple(simple, parts).map(([first, not]) => ({ all: [first, { not }] })),
);
const spec = fc.record({
  provides: fc.array(kind, { maxLength: 1 }),
  requires: fc.array(requirement, { maxLength: 2 }),
  minKubeVersion: fc.constantFrom("1.20.0", "1.20.0", "1.20.0", "1.30.0", "1.30.0", "1.40.0"),
});
const world = fc.record({
  specs: fc.array(fc.array(spec, { minLength: 3, maxLength: 3 }), { minLength: 5, maxLength: 5 }),
  present: fc.array(fc.option(major, { freq: 2 }), { minLength: 3, maxLength: 3 }),
});

function meets(bundle, wanted): boolean {
  if (wanted.api) return bundle.provides.some((each) => each.kind === wanted.api.kind);
  if (wanted.all) return wanted.all.every((part) => meets(bundle, part));
  if (wanted.any) return wanted.any.some((part) => meets(bundle, part));
  if (wanted.not) return !wanted.not.some((part) => meets(bundle, part));
  const difference = numberOf(bundle.version) - numberOf(wanted.range);
  return (
    bundle.package === wanted.package &&
    { ">": difference >= 0, "<": difference <= 0, "!": difference !== 0 }[wanted.range[0]]
  );
}

function isSound(added, installed, replaced) {
  const all = [...installed, ...added];
  const kept = installed
    .flatMap(({ requires }) => requires)
    .filter((wanted) => replaced && meets(replaced, wanted));
  const clash = (a, b) =>
    a !== b && (a.package === b.package || a.provides.some((each) => meets(b, { api: each })));
  return (
    added.every(
      (bundle) => bundle.minKubeVersion !== "1.40.0" && !all.some((other) => clash(bundle, other)),
    ) &&
    [...kept, ...added.flatMap(({ requires }) => requires)].every((wanted) =>
      all.some((bundle) => meets(bundle, wanted)),
    )
  );
}

function combinations([first, ...rest]) {
  return first
    ? combinations(rest).flatMap((others) => [others, ...first.map((bundle) => [bundle, ...others])])
    : [[]];
}

it("installs the newest version for which any sound set of bundles exists, and nothing needless", () => {
  const seen = { refused: 0, older: 0, withTwoDependencies: 0 };
  const property = fc.property(world, ({ specs, present }) => {
    const versions = specs.map((three) =>
      Object.fromEntries(three.map((each, at) => [`${at + 1}.0.0`, each])),
    );
    const bundles = PACKAGES.map((name, at) =>
      Object.entries(versions[at]).map(([version, each]) => ({ ...each, ...release(name, version, each) })),
    );
    const installed = present.slice(1).flatMap((at, index) => (at ? [bundles[index + 1][at - 1]] : []));
    // Version 0 is in no catalog, so it must give way.
    const current = present[0]
      ? { ...bundles[0][present[0] - 1], name: "a.v0.0.0", version: "0.0.0" }
      : undefined;
    const others = combinations(bundles.slice(1));
    const best = bundles[0].findLast((root) =>
      others.some((set) => isSound([root, ...set], installed, current)),
    );

    const catalogs = [catalogOf(PACKAGES.map((name, at) => pkg(name, versions[at])))];
    const attempt = () =>
      resolve(
        { package: "a", version: ">=1", current, ignoreEdges: true },
        { catalogs, installed, kubeVersion: "1.30.0" },
      );
    if (!best) {
      seen.refused++;
      expect(attempt).toThrow(Unsatisfiable);
      expect(attempt).toThrow(/^Cannot (install|upgrade) a.*, because [^\n]+: [^\n:]+\.$/);
      return;
    }
    const { path, dependencies, heldBack } = attempt();
    const added = [...path, ...dependencies].map(({ entry }) => entry);
    expect(path.map(({ entry }) => entry.name)).toEqual([best.name]);
    expect(isSound(added, installed, current)).toBe(true);
    expect(heldBack === undefined).toBe(best.version === "3.0.0");
    const wanted = [...installed, ...added].flatMap(({ requires }) => requires);
    for (const { entry } of dependencies)
      expect(
        wanted.some((each) => meets(entry, each) && !installed.some((bundle) => meets(bundle, each))),
      ).toBe(true);
    if (heldBack) seen.older++;
    if (dependencies.length > 1) seen.withTwoDependencies++;
  });
  fc.assert(property, { seed: 1, numRuns: 600 });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(20);
});

it("upgrades to the newest version that edges lead to, in the fewest steps", () => {
  const below = fc.option(fc.integer({ min: 1, max: 7 }), { freq: 2 });
  const entry = fc.record({ skip: below, since: below, blocked: fc.constantFrom(false, false, false, true) });
  const property = fc.property(
    fc.array(entry, { minLength: 7, maxLength: 7 }),
    major,
    fc.integer({ min: 3, max: 7 }),
    (entries, start, limit) => {
      const isEdge = (from: number, to: number) => {
        const { skip, since, blocked } = entries[to - 1];
        return !blocked && from < to && (from === to - 1 || from === skip || from >= (since ?? to));
      };
      const walks = (trail: number[]) => [
        trail,
        ...[2, 3, 4, 5, 6, 7].filter((to) => isEdge(trail.at(-1), to)).flatMap((to) => walks([...trail, to])),
      ];
      const [best] = walks([start])
        .filter((trail) => trail.at(-1) <= limit)
        .sort((a, b) => b.at(-1) - a.at(-1) || a.length - b.length);

      const versions = entries.map(({ skip, since, blocked }, at) => [
        `${at + 1}.0.0`,
        {
          skips: skip && skip <= at ? [`${skip}.0.0`] : [],
          skipRange: since ? `>=${since}.0.0` : undefined,
          minKubeVersion: blocked ? "9.0.0" : undefined,
        },
      ]);
      const { path } = resolve(
        { package: "a", version: `<=${limit}`, current: release("a", `${start}.0.0`) },
        { catalogs: [catalogOf(pkg("a", Object.fromEntries(versions)))], kubeVersion: "1.30.0" },
      );
      const trail = [start, ...path.map(({ entry: { version } }) => numberOf(version))];
      expect([trail.at(-1), trail.length]).toEqual([best.at(-1), best.length]);
      expect(trail.slice(1).every((to, at) => isEdge(trail[at], to))).toBe(true);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 600 });
});
