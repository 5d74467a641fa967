import fc from "fast-check";
import { expect, test } from "vitest";
import { oneOfPattern, toRe2 } from "./pattern.ts";

test.each([
  [/^a\/b$/g, "^a\\/b$"],
  [/a.b/is, "(?is)a.b"],
  [/(?<year>\d{4})/, "(?:\\d{4})"],
  [/\u00e9\u{1F600}\p{Lu}/u, "\\x{00e9}\\x{1F600}\\p{Lu}"],
  [/[\w-.[]/, "[\\w\\-.\\[]"],
  [/(a{10}){100}b{1000}/, "(a{10}){100}b{1000}"],
])("%s is %s in RE2", (expression, expected) => {
  expect(toRe2(expression)).toBe(expected);
});

test.each(
  String.raw`(?=a) (?!a) (?<=a)> (?<!a) (a)\1 [^] [] [\b] \cA \z \p{L} \ud83d 😀 a{1001} (a{10}){101}`.split(
    " ",
  ),
)("RE2 cannot say %s", (source) => {
  expect(toRe2(new RegExp(source))).toBeUndefined();
});

test("the flags m, y and v have no translation", () => {
  expect(["m", "y", "v"].map((flag) => toRe2(new RegExp("a", flag)))).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test("a list of texts becomes a pattern that matches those alone", () => {
  const text = fc.string({ unit: fc.constantFrom(..."a.*|()[]{}\\^$?+-"), maxLength: 3 });
  fc.assert(
    fc.property(fc.array(text, { minLength: 1 }), text, (texts, other) => {
      const expression = new RegExp(oneOfPattern(texts));
      expect(texts.every((each) => expression.test(each))).toBe(true);
      expect(expression.test(other)).toBe(texts.includes(other));
    }),
    { seed: 1 },
  );
});
