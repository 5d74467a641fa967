import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { isApiError } from "../client/errors.ts";
import { CustomResourceDefinition } from "../kinds/index.ts";
import { type TestCluster, type TestNamespace, testCluster } from "../testing/index.ts";
import { stringifyJson } from "../wire/json.ts";
import { CASES } from "./fixtures/cases.ts";
import { generatedSchemas } from "./fixtures/generated.ts";
import { resource } from "./index.ts";
import { toRe2 } from "./pattern.ts";
import { versionOf } from "./version.ts";

const SEED = Number(process.env.SEED ?? 1);
let cluster: TestCluster;
let namespace: TestNamespace;
beforeAll(async () => {
  cluster = await testCluster();
  namespace = await cluster.namespace();
});
afterAll(() => cluster.stop());

const declare = (kind: string, shape: Record<string, z.ZodType>) =>
  resource({ group: "translate.example.com", version: "v1", kind, spec: z.object(shape) });
type Declared = ReturnType<typeof declare>;

/** The object as the server would store it, or the server's refusal. */
function offer(kind: Declared, spec: Record<string, unknown>) {
  return namespace.client.create(kind, { metadata: { name: "a" }, spec }, { dryRun: true }).then(
    (stored) => ({ stored, refusal: undefined }),
    (error) => {
      if (!isApiError(error, 422)) throw error;
      return {
        stored: undefined,
        refusal:
          error.status.details?.causes?.map(({ field, message }) => `${field}: ${message}`).join("\n") ?? "",
      };
    },
  );
}

const asFloats = (value: unknown) => JSON.parse(stringifyJson(value));
const sent = (kind: Declared, spec: unknown) => ({ apiVersion: kind.apiVersion, kind: kind.kind, spec });

describe("each sort of field", () => {
  const Every = declare(
    "Every",
    Object.fromEntries(Object.entries(CASES).map(([name, { schema }]) => [name, schema.optional()])),
  );
  beforeAll(() => cluster.install(Every));

  test.each(Object.entries(CASES))("%s is enforced where it should be", async (name, values) => {
    for (const value of values.good) {
      const { stored, refusal } = await offer(Every, { [name]: value });
      expect(refusal).toBeUndefined();
      expect(Every.definition.problems(stored!)).toEqual([]);
      expect(Every.definition.withDefaults(stored!).spec).toEqual(
        Every.definition.withDefaults(sent(Every, { [name]: value })).spec,
      );
    }
    for (const value of [...(values.bad ?? []), ...(values.serverOnly ?? [])]) {
      expect((await offer(Every, { [name]: value })).refusal, stringifyJson(value)).toContain(`spec.${name}`);
    }
    for (const value of values.late ?? []) {
      const { stored, refusal } = await offer(Every, { [name]: value });
      expect(refusal).toBeUndefined();
      expect(Every.definition.problems(stored!)[0]).toContain(`spec.${name}`);
    }
  });
});

describe("generated schemas", () => {
  const outcomes = generatedSchemas(SEED, 400).map((generated) => {
    const each = { ...generated, schema: z.object({ f: generated.schema }).optional() };
    try {
      return { ...each, unheld: versionOf({ version: "v1", spec: z.object({ f: each.schema }) }).unheld };
    } catch (error) {
      return { ...each, error: error as Error };
    }
  });
  const taken = outcomes.filter((each) => "unheld" in each);
  const Generated = declare(
    "Generated",
    Object.fromEntries(taken.map(({ schema }, index) => [`f${index}`, schema])),
  );

  test("are refused with a path, or accepted by the server", async () => {
    const refused = outcomes.filter((each) => "error" in each);
    expect(refused.length).toBeGreaterThan(20);
    for (const { error, text } of refused) expect(error.message, text).toMatch(/^spec\.f\b.*: /s);
    expect(taken.length).toBeGreaterThan(150);
    for (const { schema, text } of taken) {
      const crd = declare("Trial", { f: schema }).definition.crd() as CustomResourceDefinition;
      const answer = await cluster.client
        .create(CustomResourceDefinition, { ...crd, metadata: crd.metadata! }, { dryRun: true })
        .catch((error) => error.message);
      expect.soft(answer, text).toMatchObject({ kind: "CustomResourceDefinition" });
    }
  });

  test("get the same verdicts and defaults from the server as from problems() and withDefaults()", async () => {
    await cluster.install(Generated);
    const { problems, withDefaults } = Generated.definition;
    const verdicts = { accepted: 0, refused: 0 };
    for (const [index, { values, text, unheld }] of taken.entries()) {
      for (const value of fc.sample(values, { seed: SEED, numRuns: 3 })) {
        const object = sent(Generated, { [`f${index}`]: { f: value } });
        const label = `${text} with ${stringifyJson(value)}`;
        const { stored, refusal } = await offer(Generated, object.spec as Record<string, unknown>);
        verdicts[stored ? "accepted" : "refused"]++;
        if (stored) {
          // The server also prunes, so what was sent may have more.
          expect.soft(asFloats(withDefaults(object).spec), label).toMatchObject(asFloats(stored.spec));
          expect.soft(asFloats(withDefaults(stored).spec), label).toEqual(asFloats(stored.spec));
          if (unheld.length === 0 && !text.includes("float"))
            expect.soft(problems(stored), label).toEqual([]);
        } else if (!refusal.includes("Duplicate value"))
          expect.soft(problems(object), `${label}: ${refusal}`).not.toEqual([]);
      }
    }
    expect(Math.min(verdicts.accepted, verdicts.refused)).toBeGreaterThan(50);
  });
});

test("a translated regular expression compiles on the server, and matches what it matches here", async () => {
  const pieces =
    String.raw`a b - . ^ $ | * + ? ( ) (?: (?<n> (?= (?<! [ [^ ] [a-c] [\w-.] [[:alpha:]] { } {2} {1,} {,2} {02} {600} \d \W \s \b \- \/ \u0061 \x62 \1 \p{L} \z \A \Q \cA é`.split(
      " ",
    );
  const sources = fc.tuple(
    fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 6 }),
    fc.constantFrom("", "", "i", "u", "s"),
  );
  const expressions = fc
    .sample(sources, { seed: SEED, numRuns: 1500, unbiased: true })
    .flatMap(([parts, flags]) => {
      try {
        const expression = new RegExp(parts.join(""), flags);
        return toRe2(expression) === undefined ? [] : [expression];
      } catch {
        return [];
      }
    });
  expect(expressions.length).toBeGreaterThan(200);
  const Patterns = declare(
    "Pattern",
    Object.fromEntries(expressions.map((each, index) => [`p${index}`, z.string().regex(each)])),
  );
  await cluster.install(Patterns);
  const texts = fc.string({ unit: fc.constantFrom(..."aabbAc-./[]:{},2 é\n"), maxLength: 4 });
  for (const text of fc.sample(texts, { seed: SEED, numRuns: 40 })) {
    const { refusal = "" } = await offer(
      Patterns,
      Object.fromEntries(expressions.map((_, index) => [`p${index}`, text])),
    );
    const differing = expressions.filter(
      (each, index) => each.test(text) === refusal.includes(`spec.p${index}: `),
    );
    expect(differing, JSON.stringify(text)).toEqual([]);
  }
});
