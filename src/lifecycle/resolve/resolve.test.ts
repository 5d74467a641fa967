import { describe, expect, it } from "vitest";
import { api, catalogOf, pkg, release } from "../catalog/fixtures/catalogs.ts";
import { Rules } from "./cel.ts";
import { resolve, resolveDependencies } from "./resolve.ts";

const names = (choices) => choices.map(({ entry }) => `${entry.package} ${entry.version}`);
const needs = (name: string, range = ">=0.0.0") => ({ package: name, range });
const run = (documents, request = {}, surroundings = {}) =>
  resolve({ package: "app", ...request }, { catalogs: [catalogOf(documents)], ...surroundings });
function chosen(...args: Parameters<typeof run>) {
  const { dependencies, path } = run(...args);
  return names([...dependencies, ...path]);
}

describe("a first install", () => {
  const app = pkg("app", {
    "1.0.0": {},
    "1.1.0": {},
    "2.0.0-rc.1": { channels: ["fast"] },
    "2.0.0": { channels: ["fast"] },
  });

  it.each([
    [{}, "1.1.0"],
    [{ channel: "fast" }, "2.0.0"],
    [{ version: "1.0.0" }, "1.0.0"],
    [{ version: "^2" }, "2.0.0"],
    [{ version: ">=1" }, "1.1.0"],
    [{ version: "2.0.0-rc.1" }, "2.0.0-rc.1"],
  ])("of %j takes %s", (request, version) => {
    expect(chosen(app, request)).toEqual([`app ${version}`]);
  });

  it.each([
    [{ package: "ap" }, "No catalog has a package ap: choose from app."],
    [{ catalog: "other" }, "There is no catalog other: choose from main."],
    [{ channel: "beta" }, "app has no channel beta: choose from stable, fast."],
    [{ version: "3" }, "app has no version 3: choose from 1.1.0, 1.0.0, 2.0.0, 2.0.0-rc.1."],
    [
      { version: "2", channel: "stable" },
      "app has no version 2 in the channel stable: use the channel fast.",
    ],
  ])("of %j is refused", (request, message) => {
    expect(() => run(app, request)).toThrow(message);
  });

  it("takes the very build that is named", () => {
    const builds = pkg("app", { "1.0.0+1": {}, "1.0.0+2": {} });
    expect(chosen(builds, { version: "1.0.0+1" })).toEqual(["app 1.0.0+1"]);
    expect(chosen(builds, { version: "1.0.0" })).toEqual(["app 1.0.0+2"]);
    expect(() => run(builds, { version: "1.0.0+3" })).toThrow("app has no version 1.0.0+3");
  });

  it("tells the newest version of any channel when none meets a need", () => {
    const db = pkg("db", { "1.0.0": {}, "2.0.0": { channels: ["fast"] } });
    expect(() => run([db, pkg("app", { "1.0.0": { requires: [needs("db", ">=3.0.0")] } })])).toThrow(
      "(the newest is 2.0.0)",
    );
  });

  it("avoids what is deprecated unless it is asked for, and then says so", () => {
    const documents = pkg("app", { "1.0.0": {}, "1.1.0": { deprecated: "It loses data." } });
    expect(chosen(documents)).toEqual(["app 1.0.0"]);
    const entries = [
      { reference: { schema: "olm.package" }, message: "Use app2." },
      { reference: { schema: "olm.channel", name: "stable" }, message: "Use fast." },
    ];
    const all = [documents, { schema: "olm.deprecations", package: "app", entries }];
    expect(chosen(all)).toEqual(["app 1.0.0"]);
    expect(run(all, { version: "1.1.0" }).deprecations).toEqual([
      "The package app is deprecated: Use app2.",
      "The channel stable of app is deprecated: Use fast.",
      "app 1.1.0 is deprecated: It loses data.",
    ]);
  });

  it("falls back to a version that the cluster can run, and says why", () => {
    const documents = pkg("app", {
      "1.0.0": { minKubeVersion: "v1.30.0-0" },
      "2.0.0": { minKubeVersion: "1.31" },
    });
    const { path, heldBack } = run(documents, {}, { kubeVersion: "v1.30.0-gke.1" });
    expect(names(path)).toEqual(["app 1.0.0"]);
    expect(heldBack).toBe(
      "Cannot install the newest app, because app 2.0.0 needs Kubernetes 1.31.0 or later, and the cluster has 1.30.0: upgrade the cluster.",
    );
  });
});

describe("among catalogs", () => {
  const from = (catalogs, request = {}) => {
    const { dependencies, path } = resolve({ package: "app", ...request }, { catalogs });
    return [...dependencies, ...path].map(({ catalog, entry }) => `${catalog.name} ${entry.name}`);
  };
  const [old, next] = [pkg("app", { "1.0.0": {} }), pkg("app", { "2.0.0": {} })];

  it("priority beats the version, and a tie needs a name", () => {
    expect(from([catalogOf(next, "a"), catalogOf(old, "b", 1)])).toEqual(["b app.v1.0.0"]);
    const tied = [catalogOf(next, "a"), catalogOf(old, "b")];
    expect(() => from(tied)).toThrow("The catalogs a and b both have app, at the same priority");
    expect(from(tied, { catalog: "b" })).toEqual(["b app.v1.0.0"]);
  });

  it("a dependency comes from its dependent's catalog if it can", () => {
    const app = pkg("app", { "1.0.0": { requires: [needs("db"), needs("queue")] } });
    const [db, queue] = [pkg("db", { "1.0.0": {} }), pkg("queue", { "1.0.0": {} })];
    const catalogs = [
      catalogOf([app, db], "own"),
      catalogOf(queue, "low", -1),
      catalogOf([db, queue], "high", 5),
    ];
    expect(from(catalogs)).toEqual(["own db.v1.0.0", "high queue.v1.0.0", "own app.v1.0.0"]);
  });

  it("chance does not choose between equal catalogs, for a broken package or a dependency", () => {
    const db = pkg("db", { "1.0.0": {} });
    const own = catalogOf(pkg("app", { "1.0.0": { requires: [needs("db")] } }), "own");
    const broken = (name: string) => catalogOf(pkg(name, { "1.0.0": { replaces: "1.0.0" } }), "trusted");
    expect(() => from([broken("app"), catalogOf(next)])).toThrow("app is invalid in the catalog trusted");
    expect(() => from([own, broken("db"), catalogOf(db)])).toThrow("invalid in the catalog trusted");
    expect(() => from([own, catalogOf(db, "a"), catalogOf(db, "b")])).toThrow(
      "db 1.0.0 is in the catalogs a and b, at the same priority: install db first",
    );
  });

  it("a lesser catalog does not stand in for a package that is broken in a better one", () => {
    const broken = (name: string) => catalogOf(pkg(name, { "1.0.0": { replaces: "1.0.0" } }), "trusted", 1);
    expect(() => from([broken("app"), catalogOf(next)])).toThrow(
      /^app is invalid in the catalog trusted \(.*cycle/,
    );
    const lesser = catalogOf([pkg("app", { "1.0.0": { requires: [needs("db")] } })], "other");
    expect(() => from([broken("db"), lesser, catalogOf(pkg("db", { "1.0.0": {} }))])).toThrow(
      /invalid in the catalog trusted/,
    );
  });
});

describe("dependencies", () => {
  const app = (...requires) => pkg("app", { "1.0.0": { requires } });
  const db = pkg("db", { "1.0.0": { provides: ["Db"] }, "2.0.0": { provides: ["Db"] } });

  it("come before what needs them, once, even in a cycle", () => {
    const cache = pkg("cache", { "1.0.0": { requires: [needs("db", "<2.0.0"), needs("app")] } });
    expect(chosen([app(needs("cache"), { api: api("Db") }), cache, db])).toEqual([
      "db 1.0.0",
      "cache 1.0.0",
      "app 1.0.0",
    ]);
  });

  it("are met by what is installed, or served by other means", () => {
    const documents = [app({ api: api("Db") }), db];
    const installed = [release("db", "0.1.0", { provides: ["Db"] })];
    expect(chosen(documents, {}, { installed })).toEqual(["app 1.0.0"]);
    expect(chosen(documents, {}, { servedApis: [api("Db")] })).toEqual(["app 1.0.0"]);
    expect(chosen(documents, {}, { servedApis: [api("Db", "v2")] })).toEqual(["db 2.0.0", "app 1.0.0"]);
  });

  it("may be chosen by CEL, and by compounds", () => {
    const certified = (level: number) => ({ properties: [{ type: "certified", value: { level } }] });
    const vault = pkg("vault", { "1.0.0": certified(2), "1.5.0": certified(3), "2.0.0": certified(1) });
    const cel = 'properties.exists(p, p.type == "certified" && p.value.level >= 2)';
    const older =
      'properties.exists(p, p.type == "olm.package" && semver_compare(p.value.version, "1.2") < 0)';
    const dependency = (requirement) => chosen([app(requirement), db, vault])[0];
    expect(dependency({ cel })).toBe("vault 1.5.0");
    expect(dependency({ all: [{ cel }, { cel: older }] })).toBe("vault 1.0.0");
    expect(dependency({ any: [needs("absent"), { api: api("Db") }] })).toBe("db 2.0.0");
    expect(dependency({ all: [needs("db"), { not: [needs("db", "2.x")] }] })).toBe("db 1.0.0");
  });

  it.each([
    [
      [app(needs("db", ">=3.0.0")), db],
      [],
      "app 1.0.0 needs db >=3.0.0, which no catalog has (the newest is 2.0.0): add a catalog that has it, or install it first",
    ],
    [
      [app({ api: api("Queue"), failureMessage: "for\njobs" })],
      [],
      'app 1.0.0 needs the API example.com/v1 Queue ("for jobs"), which no catalog has: add a catalog that has it, or install it first',
    ],
    [
      [app(needs("db", ">=2.0.0")), db],
      [release("db", "1.4.0")],
      "app 1.0.0 needs db >=2.0.0, but db 1.4.0 is installed: move db to a version that fits first, or choose another version of app",
    ],
    [
      [app(needs("db")), db],
      [release("fork", "1.0.0", { provides: ["Db"] })],
      "app 1.0.0 needs db >=0.0.0, and db 2.0.0 provides Db.example.com, as the installed fork 1.0.0 does: uninstall fork first, since an API has one provider",
    ],
    [
      [app(needs("db", "2.x"), needs("ui")), db, pkg("ui", { "1.0.0": { requires: [needs("db", "1.x")] } })],
      [],
      "app 1.0.0 needs ui >=0.0.0, and ui 1.0.0 needs db 1.x, but app 1.0.0 needs db 2.x: choose another version of app",
    ],
    [
      [app({ not: [{ cel: "1 + 1" }] })],
      [],
      "app 1.0.0 has a CEL rule that is not valid (it gives int, and not true or false): ask its publisher to correct it, or choose another version",
    ],
    [[app()], [release("app", "0.1.0")], "app 0.1.0 is installed already: upgrade that installation"],
  ])("that cannot be met are explained %#", (documents, installed, reason) => {
    expect(() => run(documents, {}, { installed })).toThrow(`Cannot install app, because ${reason}.`);
  });

  it("are found for a bundle that is in no catalog", () => {
    const mine = release("mine", "1.0.0", { requires: [needs("db", "1.x")] });
    expect(names(resolveDependencies(mine, { catalogs: [catalogOf(db)] }))).toEqual(["db 1.0.0"]);
    expect(() => resolveDependencies(mine, { catalogs: [] })).toThrow(
      "mine 1.0.0 needs db 1.x, which no catalog has",
    );
  });

  const many = (count: number, spec: (at: number) => object = () => ({})) =>
    Object.fromEntries(Array.from({ length: count }, (_, at) => [`${at + 1}.0.0`, spec(at)]));
  const twelve = Array.from({ length: 12 }, (_, at) => `p${at}`);

  it("are not tried in every combination when the obstacle is elsewhere", () => {
    const documents = [
      app(...twelve.map((name) => needs(name)), needs("absent")),
      ...twelve.map((name) => pkg(name, many(20))),
    ];
    expect(() => run(documents)).toThrow("needs absent");
  });

  it("are given up on when they are a puzzle", () => {
    // Twelve pigeons, and eleven holes.
    const pigeons = twelve.map((name) =>
      pkg(
        name,
        many(11, (at) => ({ provides: [`Hole${at}`] })),
      ),
    );
    expect(() => run([app(...twelve.map((name) => needs(name))), ...pigeons])).toThrow(
      "too tangled to search",
    );
  });

  it("cannot hang the process with a rule", () => {
    const rule = `"${"a".repeat(60)}!".matches("^(a+)+$")`;
    expect(() => new Rules(50).accepts(rule, release("a", "1.0.0"))).toThrow("takes too long");
  });
});

describe("an upgrade", () => {
  const from = (version: string, spec = {}) => ({ current: release("app", version, spec) });
  const app = pkg("app", {
    "1.0.0": {},
    "1.1.0": {},
    "1.2.0": {},
    "1.3.0": { replaces: "1.1.0", skips: ["1.2.0"] },
    "2.0.0": { skipRange: ">=1.1.x <2.0.0" },
  });

  it("takes the fewest steps, also from a version that the catalog no longer lists", () => {
    expect(chosen(app, from("1.0.0"))).toEqual(["app 1.1.0", "app 2.0.0"]);
    expect(chosen(app, from("1.1.7"))).toEqual(["app 2.0.0"]);
    expect(chosen(app, { ...from("1.0.0"), version: "1.3.0" })).toEqual(["app 1.1.0", "app 1.3.0"]);
    expect(run(app, from("2.0.0"))).toEqual({ path: [], dependencies: [], deprecations: [] });
  });

  it("goes nowhere without an edge, unless edges are ignored", () => {
    expect(run(app, from("0.5.0"))).toMatchObject({
      path: [],
      heldBack: expect.stringContaining("no edge of the channel stable leads there"),
    });
    expect(() => run(app, { ...from("2.0.0"), version: "1.0.0" })).toThrow(
      "Cannot take app 2.0.0 back to 1.0.0",
    );
    expect(chosen(app, { ...from("2.0.0"), version: "1.0.0", ignoreEdges: true })).toEqual(["app 1.0.0"]);
  });

  it("does not go down a skipRange that covers too much, or onto a deprecated version", () => {
    expect(run(pkg("app", { "1.0.0": { skipRange: ">=0.1.0" } }), from("3.0.0"))).toEqual({
      path: [],
      dependencies: [],
      deprecations: [],
    });
    expect(chosen(pkg("app", { "1.0.0": {}, "1.1.0": { deprecated: "No." } }), from("1.0.0"))).toEqual([]);
  });

  it("stops short of breaking what an installed package needs", () => {
    const installed = [release("shop", "1.0.0", { requires: [needs("app", "<2.0.0"), needs("lost")] })];
    const { path, heldBack } = run(app, from("1.0.0"), { installed });
    expect(names(path)).toEqual(["app 1.1.0", "app 1.3.0"]);
    expect(heldBack).toBe(
      "Cannot upgrade app 1.0.0 to 2.0.0, because the installed shop 1.0.0 needs app <2.0.0, which app 2.0.0 would not meet: upgrade or uninstall shop first.",
    );
  });

  it("goes around a vetoed version if it can, and else names it", () => {
    const veto = (version: string) => (entry) =>
      entry.version === version ? { reason: "was rolled back", remedy: "retry it" } : undefined;
    expect(chosen(app, from("1.1.0"), { veto: veto("2.0.0") })).toEqual(["app 1.3.0"]);
    expect(run(app, from("1.0.0"), { veto: veto("1.1.0") }).heldBack).toBe(
      "Cannot upgrade app 1.0.0 to 2.0.0, because app 1.1.0 was rolled back: retry it.",
    );
  });

  it("counts the dependencies of one step as installed for the next", () => {
    const steps = pkg("app", {
      "1.0.0": {},
      "2.0.0": { requires: [needs("db")] },
      "3.0.0": { requires: [needs("db", "1.x")] },
    });
    const { path, dependencies, heldBack } = run([steps, pkg("db", { "1.0.0": {} })], from("1.0.0"));
    expect([names(dependencies), names(path), heldBack]).toEqual([
      ["db 1.0.0"],
      ["app 2.0.0", "app 3.0.0"],
      undefined,
    ]);
  });
});
