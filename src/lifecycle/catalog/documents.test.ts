import fc from "fast-check";
import { expect, it } from "vitest";
import { writeYaml } from "../../wire/yaml.ts";
import { documentsOf } from "./documents.ts";

async function read(content: string | Uint8Array, size = 1000) {
  const bytes = Buffer.from(content);
  // As the real reader does, each piece overwrites the one before.
  function* pieces() {
    const buffer = Buffer.alloc(size);
    for (let at = 0; at < bytes.length; at += size)
      yield buffer.subarray(0, bytes.copy(buffer, 0, at, at + size));
  }
  const found = [];
  for await (const each of documentsOf(pieces(), "c"))
    found.push("value" in each ? each.value : each.problem);
  return found;
}

const unit = fc.constantFrom(...'{}[]"\\:,#a é😀\n', "---", "\n---\n", "\n{");
const text = fc.string({ unit, maxLength: 6 });
const value = fc.oneof(
  text,
  fc.integer(),
  fc.array(fc.record({ a: text }, { noNullPrototype: true }), { maxLength: 3 }),
);
const document = fc.dictionary(text, value, { minKeys: 1, maxKeys: 3, noNullPrototype: true });
const json =
  (indent?: number, between = "\n") =>
  (all) =>
    all.map((each) => JSON.stringify(each, null, indent)).join(between);

it("reads the same documents in every layout and encoding, wherever the pieces end", async () => {
  const layout = fc.constantFrom(
    json(),
    json(4),
    json(0, ""),
    json(0, "\n\uFEFF"),
    json(2, "\n---\n"),
    (all) => json(1)(all).replace(/^ +/gm, ""),
    writeYaml,
  );
  const saved = fc.constantFrom(
    (all: string) => all,
    (all: string) => `\uFEFF\n \n${all.replaceAll("\n", "\r\n")}  \r\n`,
    (all: string) => Buffer.from(`\uFEFF${all}`, "utf16le"),
    (all: string) => Buffer.from(`\uFEFF${all}`, "utf16le").swap16(),
  );
  const size = fc.integer({ min: 3, max: 40 });
  const property = fc.asyncProperty(
    fc.array(document, { maxLength: 4 }),
    layout,
    saved,
    size,
    async (all, write, save, at) => {
      expect(await read(save(write(all)), at)).toEqual(all);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 600 });
});

it("finds the same in any bytes, however they are cut, and never throws", async () => {
  const property = fc.asyncProperty(
    fc.string({ unit, maxLength: 30 }),
    fc.integer({ min: 3, max: 9 }),
    async (junk, size) => {
      expect(await read(junk, size)).toEqual(await read(junk));
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 800 });
});

it("names the line of a broken document, and goes on with the next", async () => {
  const broken = (line: number) => expect.stringMatching(new RegExp(`^c:${line}: `));
  expect(await read('{"a":1}\n{"b":"cut\n{"c":3}\n{"d":[1}}}\n{"e":5}\n')).toEqual([
    { a: 1 },
    broken(2),
    { c: 3 },
    broken(4),
    broken(4),
    { e: 5 },
  ]);
  expect(await read('{"a":1,\n"b":[2,\n{"c":3}\n{"d":4}\n')).toEqual([expect.any(String), { d: 4 }]);
  expect(await read("\n  a: 1\n  b: 2\n---\nb: 1\n\tc: 2\n--- # next\nc: 3\n")).toEqual([
    { a: 1, b: 2 },
    broken(6),
    { c: 3 },
  ]);
  expect(await read(Buffer.from('{"a":"\xe9"}\n{"b":2}', "latin1"))).toEqual([
    expect.stringContaining("not UTF-8"),
    { b: 2 },
  ]);
});

it("refuses a document that is too deep or too large, and only that one", async () => {
  expect(await read(`{"a":${"[".repeat(9999)}${"]".repeat(9999)}}{"b":2}`)).toEqual([
    expect.stringContaining("nested more than"),
    { b: 2 },
  ]);
  expect(await read(`{"a":"${"x".repeat(2 ** 25)}"}{"b":2}`, 2 ** 20)).toEqual([
    expect.stringContaining("larger than 32 MiB"),
    { b: 2 },
  ]);
});
