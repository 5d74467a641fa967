import fc from "fast-check";
import { expect, test } from "vitest";
import { SetpointError } from "../../wire/errors.ts";
import { sourceOf } from "../files/index.ts";
import { overridden, overridesOf } from "./overrides.ts";

const read = (written) => overridesOf(written, sourceOf(written, "watches.yaml"), { TAG: "1.2" });

test("overrides are dotted paths over the spec, with variables filled in, and stay text", () => {
  const overrides = read({
    "image.tag": "v$TAG$UNSET",
    "labels.example\\.com/a": "true",
    "hosts[1].name": "b",
    list: "{a,b\\,c}",
    "__proto__.a": "1",
  });
  const spec = { image: { name: "web", tag: "mine" }, list: [1, 2, 3] };
  expect(JSON.stringify(overridden(spec, overrides))).toBe(
    '{"image":{"name":"web","tag":"v1.2"},"list":["a","b,c"],"labels":{"example.com/a":"true"},"hosts":[null,{"name":"b"}],"__proto__":{"a":"1"}}',
  );
  expect(spec.image.tag).toBe("mine");
});

test("a template is given the variables that it asks for", () => {
  expect(read({ a: '{{ env "TAG" | upper }}' })[0].text).toBe('{{ "1.2" | upper }}');
});

test("any key is a path, or is refused by name", () => {
  expect(() => read({ "a..b": "" })).toThrow(/watches\.yaml.*a\.\.b.* is not a path/);
  const key = fc.string({ unit: fc.constantFrom(..."a.[]0\\=,"), maxLength: 10 });
  fc.assert(
    fc.property(key, (text) => {
      try {
        return JSON.stringify(overridden({}, read({ [text]: "value" }))).includes('"value"');
      } catch (error) {
        return error instanceof SetpointError;
      }
    }),
    { seed: 1, numRuns: 1000 },
  );
});
