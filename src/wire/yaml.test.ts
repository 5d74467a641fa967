import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { SetpointError } from "./errors.ts";
import { readObjects, readYaml, writeYaml } from "./yaml.ts";

const read = (input) => readYaml(input, "f.yaml");

describe("reading", () => {
  const clean = "a: é😀\nb: |\n  one\n  two\n---\nc: 1\n";
  const utf16 = (text) => Buffer.from(text, "utf16le");

  test.each([
    ["a byte order mark", Buffer.from(`\uFEFF${clean}`)],
    ["CRLF", clean.replaceAll("\n", "\r\n")],
    ["CR", clean.replaceAll("\n", "\r")],
    ["UTF-16 from PowerShell", utf16(`\uFEFF${clean.replaceAll("\n", "\r\n")}`)],
    ["big-endian UTF-16", utf16(`\uFEFF${clean}`).swap16()],
    ["UTF-16 with no mark", utf16(clean)],
    ["marks left by joining files", clean.replace("---\n", "\uFEFF---\n\uFEFF")],
    ["empty documents", `---\n# none\n---\n${clean}--- # more\n\n---`],
    ["an end marker", `${clean}...\n`],
    ["a version directive", `%YAML 1.1\n---\n${clean}`],
    ["concatenated JSON", '{"a":"é😀",\n\t"b":"one\\ntwo\\n"}{"c":1}'],
    ["JSON and then YAML", '{"a":"é😀","b":"one\\ntwo\\n"}\n---\nc: 1'],
  ])("a file with %s reads as a clean one does", (_name, input) => {
    expect(read(input)).toEqual([{ a: "é😀", b: "one\ntwo\n" }, { c: 1 }]);
  });

  test("an alias is a copy, and __proto__ is data", () => {
    const [{ a, b }] = read("a: &x {__proto__: {admin: true}}\nb: {<<: *x}");
    expect(a).not.toBe(b);
    expect(b.admin).toBeUndefined();
    expect(JSON.stringify(b)).toBe('{"__proto__":{"admin":true}}');
  });

  const bomb = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${`*k${n},`.repeat(9)}]`).join(
    "\n",
  );
  test.each([
    ["a tab", "a: 1\n---\nb:\n\tc: 1", /^f.yaml:4: a tab/],
    ["an unquoted colon", "\na: b: c", /^f.yaml:2: a mapping starts inside a value/],
    ["an open quote", 'a: 1\nb: "c', /^f.yaml:2: missing closing/],
    ["an open bracket", "a: [1, 2\nb: 3\nc: 4", /^f.yaml:\d: /],
    ["a template", "a:\n  b: {{ .Values.b }}", /^f.yaml:2: .*templates/],
    ["an unknown alias", "a: *b", /^f.yaml:1: \*b has no anchor/],
    ["an alias to another document", "a: &b 1\n---\nc: *b", /^f.yaml:3: \*b has no anchor/],
    ["a cycle", "a: &a\n  b: *a", /^f.yaml:2: \*a is inside its own anchor/],
    ["infinity", "a: .inf", /^f.yaml:1: JSON has no .inf/],
    ["a control character", "a: 1\nb: \x1b[0m", /^f.yaml:2: there is a control character/],
    ["Latin-1", Buffer.from("a: 1\nb: é", "latin1"), /^f.yaml:2: this is not UTF-8/],
    ["broken JSON", '{"a":1}\n{"a":1}\n{"a":1\n"b":2}', /^f.yaml:4: this is not JSON/],
    ["too many bytes", Buffer.alloc(64 * 2 ** 20 + 1), /larger than 64 MiB/],
    ["deep brackets", "[".repeat(1e6), /nested more than 200/],
    ["deep lists", "- ".repeat(1e6), /nested more than 200/],
    ["deep JSON", '{"a":'.repeat(1e6), /nested more than 200/],
    [
      "depth through aliases",
      `a: &a ${"[".repeat(150)}${"]".repeat(150)}\nb: ${"[".repeat(150)}*a${"]".repeat(150)}`,
      /^f.yaml:2: .*nested/,
    ],
    ["an alias bomb", `k0: &k0 x\n${bomb}`, /aliases expand/],
    [
      "a long text repeated by aliases",
      `a: &a ${"x".repeat(2 ** 20)}\nb: [${"*a,".repeat(17)}]`,
      /aliases expand/,
    ],
    ["too long a document", `[${"1,".repeat(2e6)}]`, /more than 2000000 words/],
  ])("%s is refused, with the file and the cause", (_name, input, message) => {
    expect(() => read(input)).toThrow(message);
  });

  test("nesting up to the limit is read", () => {
    const deep = `${"[".repeat(200)}1${"]".repeat(200)}`;
    expect(JSON.stringify(read(deep)[0])).toBe(deep);
  });

  test("any text gives values or a one-line error", () => {
    const unit = fc.constantFrom(
      ..."a1 \n\t:-?[]{},\"'#|>!%\\",
      ": ",
      "- ",
      "&a ",
      "*a",
      "<<: ",
      "\n---\n",
      "!!int ",
    );
    fc.assert(
      fc.property(fc.string({ unit, maxLength: 20 }), (text) => {
        let documents: unknown[];
        try {
          documents = read(text);
        } catch (error) {
          expect(error).toBeInstanceOf(SetpointError);
          expect(error.message).toMatch(/^f\.yaml:\d+: .+\.$/);
          return;
        }
        expect(read(writeYaml(documents))).toEqual(documents);
      }),
      { seed: 3, numRuns: 5000 },
    );
  });
});

describe("objects", () => {
  const names = (text) => readObjects(text, "f.yaml").map(({ kind, metadata }) => `${kind}/${metadata.name}`);

  test("lists give their items, but an object whose kind ends in List is kept", () => {
    const text = `
kind: List
items:
- {apiVersion: v1, kind: Secret, metadata: {name: a}}
- {apiVersion: v1, kind: PodList, items: [{metadata: {name: b}}]}
- {apiVersion: v1, kind: List, items: null}
---
{apiVersion: x/v1, kind: ProjectList, metadata: {name: c}, items: [1]}`;
    expect(names(text)).toEqual(["Secret/a", "Pod/b", "ProjectList/c"]);
  });

  test.each([
    ["---\n\napiVersion: v1", /^f.yaml:3: the document has no kind/],
    ["kind: List\nitems: [{kind: Pod}]", /^f.yaml:1: item 1 of the document has no apiVersion/],
    ["hello", /not a Kubernetes object/],
    [
      "{apiVersion: v1, kind: Pod, metadata: {name: no}}",
      /name of the document is not text: put it in quotes/,
    ],
  ])("%j is refused", (text, message) => {
    expect(() => names(text)).toThrow(message);
  });
});

test("written YAML has quotes only where they are needed", () => {
  const first = {
    image: "nginx:1.27",
    args: ["--port=80", "no", "0644", "500m", "12:30", ""],
    script: "a\n\n  b\n",
    items: [{ n: 9007199254740993n, empty: {}, absent: undefined }, [null, []]],
  };
  expect(writeYaml([first, { a: 1 }])).toBe(`image: nginx:1.27
args:
  - --port=80
  - "no"
  - "0644"
  - 500m
  - "12:30"
  - ""
script: |
  a

    b
items:
  - "n": 9007199254740993
    empty: {}
  - - null
    - []
---
a: 1
`);
});

test("a no-break space is named when it breaks a line, and kept in a value", () => {
  expect(() => readYaml("a: 1\nb:\u00A02\nc: 3\n", "f")).toThrow(/^f:2: .* no-break space/);
  expect(readYaml("a: 1\u00A0kg\n", "f")).toEqual([{ a: "1\u00A0kg" }]);
});
