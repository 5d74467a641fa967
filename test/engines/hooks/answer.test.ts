import fc from "fast-check";
import { expect, test } from "vitest";
import { parentAt } from "../../../src/engines/hooks/children/revisions.ts";
import { troubleOf } from "../../../src/engines/hooks/children/rollout.ts";
import { parseAnswer, parseRelatedRules } from "../../../src/engines/hooks/protocol/answer.ts";
import { configMap } from "./fixtures/project.ts";

const parse = (value, hook = {}, type = "composite") =>
  parseAnswer({ type, maxChildren: 10 }, { name: "sync", strict: false, ...hook }, value);

test("only a list, null or a finalize hook's verdict says that no child is wanted", () => {
  const finalize = { name: "finalize" };
  expect([
    parse({ children: [] }),
    parse({ children: null }),
    parse({ finalized: false }, finalize),
  ]).toMatchObject(Array(3).fill({ children: [] }));
  const silent = [
    parse({}),
    parse({ status: {} }),
    parse({ finalized: true }),
    parse({}, finalize),
    parse({ labels: {}, children: [] }, {}, "decorator"),
  ];
  expect(silent.map(({ children }) => children)).toEqual(Array(5).fill(undefined));
});

test("a strict hook may send no unknown field", () => {
  const answer = { children: [configMap("a")], note: 1 };
  expect(parse(answer).children).toHaveLength(1);
  expect(() => parse(answer, { strict: true })).toThrow(
    "The sync hook gave an invalid answer: note is not supported",
  );
  const rules = { relatedResources: [{ apiVersion: "v1", resource: "pods", name: "a" }] };
  expect(() => parseRelatedRules({ name: "customize", strict: true }, rules)).toThrow(
    "relatedResources[0].name is not",
  );
});

test("a resync is never sooner than 100 ms", () => {
  const after = (resyncAfterSeconds) => parse({ resyncAfterSeconds }).resyncAfter;
  expect([-1, 0, 1e-9, 1.5].map(after)).toEqual([undefined, undefined, 100, 1500]);
});

test("any JSON is either an answer or refused with a reason", () => {
  const any = fc.jsonValue({ maxDepth: 2 });
  const some = (fields) => fc.oneof(any, fc.record(fields, { requiredKeys: [] }));
  const list = (item) => fc.oneof(any, fc.array(item, { maxLength: 2 }));
  const text = fc.oneof(fc.string(), any);
  const objects = list(some({ apiVersion: text, kind: text, metadata: some({ name: text, labels: any }) }));
  const answers = some({
    children: objects,
    attachments: objects,
    labels: any,
    status: some({ conditions: list(some({ type: text, status: text })) }),
    relatedResources: list(
      some({ apiVersion: text, resource: text, labelSelector: some({ matchLabels: any }) }),
    ),
  });
  const property = fc.property(answers, fc.boolean(), (value, strict) => {
    for (const read of [
      () => parse(value, { strict }),
      () => parse(value, { strict }, "decorator"),
      () => parseRelatedRules({ strict }, value),
    ]) {
      try {
        read();
      } catch (error) {
        expect(error.reason).toMatch(/^HookAnswer(Invalid|TooLarge)$/);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("an earlier parent has its revisioned fields from then, and the rest from now", () => {
  const paths = [
    ["spec", "image"],
    ["spec", "new"],
    ["spec", "gone", "deep"],
  ];
  const fields = { "spec.image": "old", "spec.gone.deep": 1 };
  expect(parentAt({ spec: { image: "new", new: 1, count: 3 } }, paths, { fields })).toEqual({
    spec: { image: "old", count: 3, gone: { deep: 1 } },
  });
});

test("a status check looks at the reason too, and trusts no status of an earlier generation", () => {
  const checks = [{ type: "Up", reason: "Fine" }];
  const child = (observedGeneration, reason) => ({
    metadata: { generation: 2 },
    status: { observedGeneration, conditions: [{ type: "Up", reason }] },
  });
  expect(troubleOf({ checks }, child(2, "Fine"))).toBeUndefined();
  expect(troubleOf({ checks }, child(1, "Fine"))).toBe("has not observed its latest spec");
  expect(troubleOf({ checks }, child(2, "Poor"))).toContain('reason is "Poor", not "Fine"');
});
