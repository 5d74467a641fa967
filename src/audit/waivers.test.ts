import fc from "fast-check";
import { expect, test } from "vitest";
import { auditObjects, failing } from "./findings.ts";
import { deployment, granted, podSpec } from "./fixtures/objects.ts";
import { unusedWaivers, waiverFor, waiversIn } from "./waivers.ts";

test("a waiver covers only its rule, object and text, and leaves the finding in the list", () => {
  const objects = [
    ...granted(["list secrets"]),
    deployment(podSpec({ pod: { hostPID: true, hostIPC: true } })),
  ];
  const waivers = [
    { rule: "secrets-cluster-wide", object: "ClusterRole/other*", reason: "Not this one." },
    { rule: "pod-security-baseline", object: "Deployment/*", containing: "hostPID", reason: "It profiles." },
  ];
  const findings = auditObjects(objects, { waivers });
  expect(findings.map(({ waived }) => waived)).toEqual([undefined, "It profiles.", undefined]);
  expect([failing(findings, "high").length, failing(findings, "critical").length]).toEqual([2, 0]);
  expect(unusedWaivers(findings, waivers)).toEqual([waivers[0]]);
});

test("a star in an object stands for any text", () => {
  const word = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 6 });
  fc.assert(
    fc.property(word("a", "b"), word("a", "b", "*"), (object, pattern) => {
      const waiver = waiverFor({ rule: "r", object, message: "" }, [
        { rule: "r", object: pattern, reason: "x" },
      ]);
      expect(Boolean(waiver)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(object));
    }),
    { seed: 8, numRuns: 1000 },
  );
});

test.each([
  [[{ rule: "escalate-pods", reason: "x" }], 'give it one field, "waivers", with a list'],
  [{ waivers: ["escalate-pods"] }, "waiver 1 is not a mapping"],
  [{ waivers: [{ rule: "escalate-pods" }] }, 'waiver 1 has no text for "reason"'],
  [{ waivers: [{ rule: "escalate-pods", reason: " " }] }, 'waiver 1 has no text for "reason"'],
  [{ waivers: [{ rule: "escalate-pods", reason: "x", containing: "" }] }, 'no text for "containing"'],
  [{ waivers: [{ rule: "escalate-pods", reason: "x", objects: "a" }] }, 'unknown field "objects"'],
  [
    { waivers: [{ rule: "constructor", reason: "x" }] },
    'unknown rule "constructor": use one of cluster-admin, ',
  ],
])("%j is refused", (document, problem) => {
  expect(() => waiversIn([document], "w.yaml")).toThrow(problem);
});
