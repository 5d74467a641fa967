import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { kubectlPath } from "../testing/index.ts";
import { parseJson, stringifyJson } from "./json.ts";
import { readYaml, writeYaml } from "./yaml.ts";

let kubectl: string;
beforeAll(async () => {
  kubectl = await kubectlPath();
});

const HEAD = "apiVersion: example.com/v1\nkind: Sample\nmetadata: {name: a}\n";
const asSent = (value) => parseJson(stringifyJson(value));

/** What kubectl reads as `spec`, or "refused". */
function theirs(input) {
  const args = ["label", "--local", "-f", "-", "a=b", "-o", "json"];
  const { status, stdout, error } = spawnSync(kubectl, args, { input, encoding: "utf8", maxBuffer: 2 ** 28 });
  if (error) throw error;
  return status === 0 ? asSent(parseJson(stdout).spec) : "refused";
}

function ours(input) {
  try {
    return asSent(readYaml(input, "sample")[0].spec);
  } catch {
    return "refused";
  }
}

const WORDS =
  `y Y yes Yes YES yEs n N no No NO on On ON oN off Off OFF true True TRUE tRUE false null Null NULL nULL ~
  0 -0 +0 00 08 0644 -0644 0o644 0O17 -0o7 0x1F 0X1f 0x_1 0b101 0B1 -0b1 0b-1 1_000 1__0 _1 1_ 1. .5 -.5 +.5 . .e3 e3 1e3
  1E+3 1e999 1e-999 1.0 1.10 .5_0 ._5 .5_ 0x1p3 12:30 1:2:3 2001-01-01 2001-01-01T00:00:00Z 2001-1-1 = 1e6 123456.0 1e-5
  9007199254740993 9223372036854775807 -9223372036854775808 -9223372036854775809 99999999999999999999999 0.1234567891
  .Nan inf -inf NaN Infinity 1,000 1e21 500m 1Gi`.split(/\s+/);
const numberLike = fc.string({ unit: fc.constantFrom(..."00011789_.+-exobXE"), minLength: 1, maxLength: 6 });
const scalars = [...WORDS, ...fc.sample(numberLike, { seed: 4, numRuns: 4000 })].filter(
  (word) => word !== "-",
);

test("unquoted values and keys mean what they mean to kubectl", () => {
  const asKey = (word) => (/^(null|Null|NULL|~)$/.test(word) ? "{}" : `${word}: 1`);
  const text = `${HEAD}spec:\n${scalars.map((word) => `- - "${word}"\n  - ${word}\n  - ${asKey(word)}\n`).join("")}`;
  const expected = theirs(text);
  expect(expected).toHaveLength(scalars.length);
  expect(ours(text)).toEqual(expected);
});

test.each([
  "{a: 1, a: 2, b: {x: 1}, b: {z: 2}}",
  "[&a {p: 1, q: 1}, &b {q: 2, r: 2}, {<<: *a, p: 3}, {p: 3, <<: *a}, {<<: [*a, *b]}, {'<<': *a}, {<<: *a, <<: *b}]",
  "[&a 1, &b [*a], &a 2, *b, *a, {*a : 1}, <<]",
  "[!!str 1, !!int '1', !!float 1, !!bool yes, !!null '', !!binary aGk=, !custom 1, ! 1, !!set {a}, !!timestamp 2001-01-01]",
  '[\n"at the margin",\n{a:\n1}\n]',
  "\n  a: \"goes on\nat the margin\"\n  b: 'and\n\nhere'\n  c: 1",
  '\n  a: "x"#comment\n  b: "\\x41\\u00e9\\U0001F600\\N\\_\\e\\0\\\'"',
  "\n  a: >\n    folded\n    text\n\n     kept\n  b: |+\n    x\n\n  c: |2-\n      x\n  d: |\n    no final newline",
  "\n- a:\n  - b\n  c:\td\n- ? e\n  : f\n-\n- http://x#y # z",
  "[18446744073709551615, {.inf: 1, -.inf: 2, .nan: 3}]",
])("%j is read as kubectl reads it", (spec) => {
  const text = `${HEAD}spec: ${spec}`;
  const expected = theirs(text);
  expect(expected).not.toBe("refused");
  expect(ours(text)).toEqual(expected);
});

test.each([".nan", "{~: 1}", "{[a]: 1}", "{<<: 1}", "!!int x", "&a [*a]", "@a", '"\\q"', "\n  a: 1\n b: 2"])(
  "%j is refused, as kubectl refuses it",
  (spec) => {
    const text = `${HEAD}spec: ${spec}`;
    expect([theirs(text), ours(text)]).toEqual(["refused", "refused"]);
  },
);

test("kubectl and the reader both read back whatever is written", () => {
  const marks = [
    ..." \n\n\t\r:-?[]{},\"'#|>!%&*@`\\ab\0\x1b\x7f\x85\xa0\u2028\u3000\ufeff\uffff😀",
    "---",
    "...",
    "<<",
  ];
  const text = fc.oneof(
    fc.constantFrom(...WORDS, "k".repeat(1100), ".inf", "<<", "__proto__"),
    numberLike,
    fc.string({ unit: fc.constantFrom(...marks), maxLength: 5 }),
    fc.string({ unit: fc.constantFrom("a", "\n", "\n", " b", "\tc", "# d", "---", "e: f") }),
    fc.string({ unit: "binary", maxLength: 4 }),
  );
  const number = fc.oneof(
    fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(text, text, number, fc.constantFrom(null, true, false)),
      fc.array(tie("value"), { maxLength: 3 }),
      fc.dictionary(text, tie("value"), { maxKeys: 3 }),
    ),
  }));
  const spec = asSent(fc.sample(value, { seed: 5, numRuns: 3000 }));
  const written = HEAD + writeYaml([{ spec }]);
  expect(ours(written)).toEqual(spec);
  expect(theirs(written)).toEqual(spec);
});

test("characters that reorder a terminal's text are written as escapes", () => {
  expect(writeYaml([{ a: "x\u202ey\u2066\nz" }])).toBe('a: "x\\u202ey\\u2066\\nz"\n');
});
