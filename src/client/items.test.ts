import fc from "fast-check";
import { expect, test } from "vitest";
import { parseJson } from "../wire/json.ts";
import { ItemSplitter } from "./items.ts";

const text = fc.string({
  unit: fc.constantFrom("a", "😀", '"', "\\", "[", "]", "{", "}", '"items":'),
  maxLength: 5,
});
const value = fc.oneof(
  text,
  fc.array(text),
  fc.array(fc.dictionary(text, text)),
  fc.constant({ items: [{}] }),
);
const record = fc.dictionary(text, value, { maxKeys: 3 });

function split(bytes, sizes) {
  const splitter = new ItemSplitter();
  const items = [];
  for (let at = 0; at < bytes.length; ) {
    const end = at + sizes.next().value;
    items.push(...splitter.push(bytes.subarray(at, end)));
    at = end;
  }
  return { items, splitter };
}

test("a list's items come out whole, and the rest is kept, wherever the bytes are cut", () => {
  const sizes = fc.infiniteStream(fc.nat(12));
  const indent = fc.constantFrom(0, 2);
  const property = fc.property(
    record,
    fc.array(record),
    record,
    sizes,
    indent,
    (before, items, metadata, cuts, by) => {
      const list = { ...before, other: [{ a: 1 }], items, metadata, last: [{}] };
      const found = split(Buffer.from(JSON.stringify(list, undefined, by)), cuts);
      expect(found.items.map((item) => parseJson(item))).toEqual(items);
      expect(parseJson(found.splitter.rest)).toEqual({ ...list, items: items.map(() => 0) });
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a damaged list never passes for a whole one", () => {
  const whole = JSON.stringify({ kind: "L", items: [{ a: ['"]'] }, { b: {} }], metadata: { c: "\\" } });
  const isJson = (json) => {
    try {
      return JSON.parse(json) !== undefined;
    } catch {
      return false;
    }
  };
  for (let at = 0; at < whole.length; at++) {
    const damaged = [
      whole.slice(0, at),
      ...["", ...'"\\[]{},'].map((to) => whole.slice(0, at) + to + whole.slice(at + 1)),
    ];
    for (const json of damaged) {
      const splitter = new ItemSplitter();
      expect([...splitter.push(Buffer.from(json)), splitter.rest].every(isJson), json).toBe(isJson(json));
    }
  }
});

test("it holds no more than the item that is still coming", () => {
  const splitter = new ItemSplitter();
  splitter.push(Buffer.from('{"items":['));
  for (let n = 0; n < 100; n++)
    expect(splitter.push(Buffer.from(`{"a":"${"x".repeat(5000)}"},`))).toHaveLength(1);
  expect(splitter.size).toBeLessThan(300);
});
