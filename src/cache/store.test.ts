import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseJson, stringifyJson } from "../wire/json.ts";
import { Arena } from "./compact/arena.ts";
import { Decoder } from "./compact/decoder.ts";
import { Encoder } from "./compact/encoder.ts";
import { keysInGroup } from "./indexes.ts";
import { Store } from "./store.ts";

const ODD = [
  "",
  "__proto__",
  "constructor",
  "0",
  "7",
  "a",
  "b",
  "\ufeff",
  "\u0000",
  "é€",
  "😀",
  "\ud83d",
  "\ude00",
];
const piece = fc.constantFrom(...ODD, "😀😁😂", "😀😁😃", "common start ", "0fa", "25T09:", "x".repeat(130));
const text = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(""));
const number = fc.constantFrom(
  0,
  -0,
  1,
  -1,
  127,
  128,
  2 ** 30,
  2 ** 53 - 1,
  0.1,
  1e300,
  2n ** 63n - 1n,
  -(10n ** 30n),
);
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(text, number, fc.constantFrom(null, true, false)),
    fc.array(tie("json"), { maxLength: 4 }),
    fc.array(fc.tuple(fc.constantFrom(...ODD), tie("json")), { maxLength: 5 }).map(Object.fromEntries),
  ),
}));

/** Tells apart all that JSON text can, the order of keys included, and checks that nothing can be changed. */
function spelled(value, frozen = false) {
  if (typeof value !== "object" || value === null)
    return `${typeof value} ${Object.is(value, -0) || stringifyJson(value)}`;
  const prototype = Array.isArray(value) ? Array.prototype : Object.prototype;
  if (Object.getPrototypeOf(value) !== prototype || (frozen && !Object.isFrozen(value))) return "damaged";
  return `${Array.isArray(value)}(${Object.entries(value)
    .map(([key, item]) => `${JSON.stringify(key)}:${spelled(item, frozen)}`)
    .join()})`;
}

const object = (name, version, fields, labels) => ({
  apiVersion: "v1",
  kind: "X",
  metadata: { name, uid: `uid-${name}`, resourceVersion: String(version), labels },
  ...fields,
});

/** About 3 kB that only a template's other members share. */
const member = (template, n, version = n) =>
  object(`app${template}-${n}`, version, {
    env: Array.from({ length: 40 }, (_, at) => ({
      name: `V${at}`,
      value: String(Math.sin(template * 99 + at)).repeat(3),
    })),
    ips: { [`k:{"ip":"10.0.${n % 250}.${version % 250}"}`]: {} },
  });

test("any value comes back exactly, whatever it was written against", () => {
  const [encoder, decoder] = [new Encoder(), new Decoder()];
  const roundTrip = (value, base) => {
    encoder.encode(value, base);
    return decoder.decode(encoder.bytes, 0, base);
  };
  const property = fc.property(json, json, json, (first, second, shared) => {
    const base = roundTrip([first, shared, { shared, first }]);
    const value = [second, shared, { second, shared }, second];
    expect(spelled(roundTrip(value, base), true)).toBe(spelled(value));
    expect(roundTrip([first, shared, { shared, first }], base)).toBe(base);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test("an arena keeps every block intact as it moves them, and holds little more than is in use", () => {
  const size = fc.oneof(fc.nat(600), fc.integer({ min: 4000, max: 9000 }), fc.constantFrom(65_528, 200_000));
  const step = fc.oneof(
    size.map((bytes) => ({ bytes })),
    fc.nat().map((drop) => ({ drop })),
  );
  const property = fc.property(
    fc.array(size, { minLength: 200, maxLength: 200 }),
    fc.array(step, { minLength: 400, maxLength: 400 }),
    (first, steps) => {
      const arena = new Arena();
      const blocks = [];
      for (const [at, { bytes, drop }] of [...first.map((bytes) => ({ bytes })), ...steps].entries()) {
        if (drop === undefined) {
          const [id, content] = [arena.allocate(bytes), Buffer.alloc(bytes, `block ${at}`)];
          content.copy(arena.bytesOf(id), arena.offsetOf(id));
          blocks.push([id, content]);
        } else if (blocks.length > 0) {
          arena.free(blocks.splice(drop % blocks.length, 1)[0][0]);
        }
      }
      for (const [id, content] of blocks) {
        const start = arena.offsetOf(id);
        expect(content.equals(arena.bytesOf(id).subarray(start, start + arena.sizeOf(id)))).toBe(true);
      }
      const used = blocks.reduce((sum, [, content]) => sum + 8 + content.length, 0);
      expect(arena.size).toBeLessThanOrEqual(used / 0.75 + 2 * 65_536);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 20 });
});

test("a store behaves as a Map does, through writes, reads and relists, and frees everything", () => {
  const step = fc.record({
    act: fc.constantFrom("set", "set", "set", "get", "get", "delete", "stage", "stage same", "swap"),
    template: fc.nat(2),
    n: fc.nat(4),
    extra: json,
    side: fc.constantFrom("left", "right"),
  });
  const index = { name: "side", groupOf: ({ metadata }) => metadata.labels?.side };
  let templated = 0;
  const property = fc.property(fc.array(step, { minLength: 80, maxLength: 80 }), (steps) => {
    const store = new Store();
    const staged = new Store(store);
    let [model, next] = [new Map(), new Map()];
    for (const [at, { act, template, n, extra, side }] of steps.entries()) {
      const value = { extra, ...member(template, n, at) };
      value.metadata = { managedFields: [extra, side], ...value.metadata, labels: { side } };
      const key = value.metadata.name;
      if (act === "set") store.set(key, model.set(key, value).get(key));
      if (act === "stage" || (act === "stage same" && model.has(key)))
        staged.set(key, next.set(key, act === "stage" ? value : model.get(key)).get(key));
      if (act === "delete" && model.delete(key)) store.delete(key);
      if (act === "swap") {
        for (const each of [...store.keys(), ...staged.keys()]) store.copy(each, staged);
        staged.clear();
        [model, next] = [next, new Map()];
      }
      const [head, whole] = [store.head(key), model.get(key)].map((each) => ({
        ...each?.metadata,
        managedFields: 0,
      }));
      expect(head).toEqual(whole);
      expect(spelled(store.get(key), true)).toBe(spelled(model.get(key)));
      const onSide = [...model.keys()].filter((each) => model.get(each).metadata.labels.side === side);
      if (at > 20) expect(new Set(keysInGroup(store, index, side))).toEqual(new Set(onSide));
    }
    expect(new Set(store.keys())).toEqual(new Set(model.keys()));
    for (const [key, value] of model) expect(spelled(store.get(key), true)).toBe(spelled(value));
    if (store.usage.templateBytes > 0) templated++;
    store.clear();
    staged.clear();
    expect(store.usage).toMatchObject({ templateBytes: 0, hotObjects: 0 });
  });
  fc.assert(property, { seed: 1, numRuns: 80 });
  expect(templated).toBeGreaterThan(20);
});

test("huge, wide and deeply nested objects come back whole, and their memory is given back", () => {
  const entries = Array.from({ length: 20_000 }, (_, at) => [`key${at}`, at]);
  const store = new Store();
  const shapes = [
    { data: "€x".repeat(1_000_000) },
    { data: Object.fromEntries(entries) },
    { data: Object.fromEntries(entries.toReversed()) },
    { data: entries },
  ];
  for (const [at, fields] of [...shapes, ...shapes].entries()) {
    store.set(`big-${at}`, object(`big-${at}`, at, fields));
    expect(JSON.stringify(store.get(`big-${at}`)) === JSON.stringify(object(`big-${at}`, at, fields))).toBe(
      true,
    );
  }
  // The API server takes up to 10,000 levels.
  store.set("deep", object("deep", 1, parseJson(`{"data":${"[".repeat(9999)}${"]".repeat(9999)}}`)));
  let depth = 0;
  for (let level = store.get("deep").data; level && Object.isFrozen(level); level = level[0]) depth++;
  expect(depth).toBe(9999);
  store.clear();
  expect(store.usage.arenaBytes).toBeLessThanOrEqual(2 * 65_536);
});

describe("with 2,000 objects of 10 templates", () => {
  function filled() {
    const store = new Store();
    for (let n = 0; n < 2000; n++) store.set(String(n), member(n % 10, n));
    return store;
  }

  test("each takes a tenth of its JSON at most, and a relist of the same takes nothing more", () => {
    const store = filled();
    const { arenaBytes, templateBytes } = store.usage;
    expect((arenaBytes + templateBytes) / 2000).toBeLessThan(JSON.stringify(member(0, 0)).length / 10);
    const staged = new Store(store);
    for (let n = 0; n < 2000; n++) staged.set(String(n), member(n % 10, n));
    expect(store.usage).toMatchObject({ arenaBytes, templateBytes });
  });

  test("memory stays flat while objects change and new templates replace the old", () => {
    const store = filled();
    const held = () => store.usage.arenaBytes + store.usage.templateBytes;
    const start = held();
    for (let step = 0; step < 12_000; step++) {
      const n = (step * 7919) % 2000;
      store.set(String(n), member(10 * Math.floor(step / 3000) + (n % 10), n, step));
      if (step % 500 === 0) expect(held()).toBeLessThan(2.5 * start);
    }
    expect(held()).toBeLessThan(1.5 * start);
  });

  test("two passes make nothing hot, and what is read often is not decoded again", () => {
    const store = filled();
    const pass = () => [...store.keys()].map((key) => store.get(key));
    pass();
    pass();
    expect(store.usage.hotObjects).toBe(0);
    pass();
    pass();
    const { decodes } = store.usage;
    pass();
    expect(store.usage.decodes).toBe(decodes);
  });
});

test("the hot set is bounded", () => {
  const store = new Store();
  for (let n = 0; n < 200; n++) store.set(String(n), object(`n${n}`, n, { data: `${n} `.repeat(60_000) }));
  for (const key of store.keys()) for (let reads = 0; reads < 4; reads++) store.get(key);
  expect(store.usage.hotObjects).toBeGreaterThan(10);
  expect(store.usage.hotObjects).toBeLessThan(45);
});
