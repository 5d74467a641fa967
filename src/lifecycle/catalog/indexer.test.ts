import fc from "fast-check";
import { expect, it } from "vitest";
import { api, catalogOf, pkg } from "./fixtures/catalogs.ts";
import { Indexer } from "./indexer.ts";

const good = pkg("good", { "1.0.0": {} });
const one = pkg("bad", { "1.0.0": {} });
const [declared, channel, bundle] = one;
const withProperty = (type: string, value: unknown) =>
  pkg("bad", { "1.0.0": { properties: [{ type, value }] } });
const nested = (depth: number) =>
  depth === 0 ? { gvk: api("A") } : { all: { constraints: [nested(depth - 1)] } };

it.each([
  [
    "has a cycle (bad.v1.0.0 follows bad.v2.0.0 follows bad.v1.0.0)",
    pkg("bad", { "1.0.0": { replaces: "2.0.0" }, "2.0.0": {} }),
  ],
  ["has a cycle", pkg("bad", { "1.0.0": { replaces: "2.0.0" }, "2.0.0": {}, "3.0.0": {} })],
  ["has a cycle", pkg("bad", { "1.0.0": { skips: ["2.0.0"] }, "2.0.0": {} })],
  ["has a cycle", pkg("bad", { "1.0.0": { replaces: "1.0.0" } })],
  [
    "has 2 heads (bad.v1.0.0, bad.v2.0.0)",
    pkg("bad", { "1.0.0": {}, "2.0.0": { replaces: null, skipRange: "<2.0.0" } }),
  ],
  [
    "no way from bad.v1.0.0 to its head",
    pkg("bad", { "1.0.0": {}, "2.0.0": {}, "3.0.0": { replaces: null, skips: ["2.0.0"] } }),
  ],
  ['"soon" is not a range', pkg("bad", { "1.0.0": { skipRange: "soon" } })],
  ['"1.0" is not a version', pkg("bad", { "1.0": {} })],
  ["lists bad.v1.0.0, which is no bundle", [declared, channel]],
  ["has no olm.package document", [channel, bundle]],
  ["default channel, beta, does not exist", [{ ...declared, defaultChannel: "beta" }, channel, bundle]],
  ["The bundle bad.v1.0.0 is defined twice", [...one, bundle]],
  ["stray is in no channel", [...one, { ...bundle, name: "stray" }]],
  [
    "deprecates olm.bundle typo, which",
    [
      ...one,
      {
        schema: "olm.deprecations",
        package: "bad",
        entries: [{ reference: { schema: "olm.bundle", name: "typo" } }],
      },
    ],
  ],
  ["has no entries", [...one, { ...channel, name: "empty", entries: [] }]],
  ["name of an olm.channel is not text", [...one, { ...channel, name: 1.1 }]],
  ["has a control character", [...one, { ...channel, name: "a\u001b[2J" }]],
  ["neither an image nor", [declared, channel, { ...bundle, image: "" }]],
  ["has 2 olm.package properties", withProperty("olm.package", { packageName: "bad", version: "2.0.0" })],
  ["exactly one of gvk", withProperty("olm.constraint", { gvk: api("A"), cel: { rule: "true" } })],
  ["at most 32 deep", withProperty("olm.constraint", nested(40))],
  ["larger than 64 KiB", withProperty("olm.constraint", { cel: { rule: "x".repeat(70_000) } })],
])("leaves out only the package that %s", (message, documents) => {
  const { packages, problems } = catalogOf([documents, good]);
  expect([...packages.keys()]).toEqual(["good"]);
  expect(problems).toEqual([{ package: "bad", message: expect.stringContaining(message) }]);
});

it("takes documents in any order, other schemas, and edges to bundles that are gone", () => {
  const documents = pkg("app", {
    "1.0.0": { replaces: "0.9.0" },
    "1.1.0": {},
    "1.1.1": { replaces: null },
    "1.2.0": { replaces: "1.0.0", skips: ["1.1.0", "1.1.1", "0.5.0"] },
  });
  const { packages, problems } = catalogOf([documents.toReversed(), { schema: "example.com/notes" }]);
  expect(problems).toEqual([]);
  const order = packages.get("app")?.channels[0].entries.map((entry) => entry.bundle.version);
  expect(order).toEqual(["1.2.0", "1.1.1", "1.1.0", "1.0.0"]);
});

it("survives any value in any place of another package's documents", () => {
  const requires = [{ any: [{ api: api("A") }, { package: "good", range: ">0.0.0" }, { cel: "true" }] }];
  const whole = JSON.stringify(
    pkg("bad", { "1.0.0": { deprecated: "old" }, "2.0.0": { provides: ["B"], requires, skips: ["1.0.0"] } }),
  );
  const property = fc.property(fc.nat(), fc.jsonValue({ maxDepth: 2 }), (place, junk) => {
    let count = 0;
    JSON.parse(whole, (_, value) => (count++, value));
    let left = place % (count - 1);
    const damaged = JSON.parse(whole, (_, value) => (left-- === 0 ? junk : value));
    return catalogOf([damaged, good]).packages.has("good");
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

it("refuses a catalog that would fill the memory", () => {
  const indexer = new Indexer();
  const [, , large] = withProperty("example.com/blob", "x".repeat(2 ** 22));
  expect(() => {
    for (let at = 0; at < 9; at++) indexer.add({ ...large, name: `b${at}` }, "c");
  }).toThrow("take more than 32 MiB: split it");
});
