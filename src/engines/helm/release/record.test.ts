import fc from "fast-check";
import { expect, test } from "vitest";
import { applicable, faultsIn } from "./applicable.ts";
import { decodeRelease, historyOf, lastGood, withRelease } from "./record.ts";

test.each([
  ["superseded,deployed,failed", 2],
  ["superseded,superseded,pending-upgrade", 2],
  ["deployed,failed,pending-rollback", 1],
  ["failed,pending-install", undefined],
  ["superseded,uninstalling", undefined],
  ["superseded,uninstalled,failed", undefined],
])("after %s, the revision to go back to is %s", (statuses, number) => {
  const secrets = statuses
    .split(",")
    .map((status, at) => ({ metadata: { name: `sh.helm.release.v1.a.v${at + 1}`, labels: { status } } }));
  const other = { metadata: { name: "sh.helm.release.v1.a.v1.v9", labels: { status: "deployed" } } };
  expect(lastGood(historyOf([other, ...secrets.reverse()], "a"))?.number).toBe(number);
});

test("a damaged record is named and never quoted", () => {
  const release = { info: { status: "deployed" }, chart: { metadata: { name: "c" } }, manifest: "hunter2" };
  const secret = withRelease({ metadata: { name: "s" } }, release);
  expect(decodeRelease(secret)).toEqual(release);
  for (const text of ["", '{"manifest":"hunter2', "null", atob(atob(secret.data.release)).slice(0, 30)])
    expect(() => decodeRelease({ ...secret, data: { release: btoa(btoa(text)) } })).toThrow(
      /^The Secret s holds no Helm release of at most \d+ MiB: restore it, or delete it\.$/,
    );
});

test("what a refusal names is left out of the apply, and nothing else", () => {
  const faults = faultsIn(`failed to create typed patch object (n/a; v1, Kind=Pod): errors:
  .spec.containers[name="a]"].odd: field not declared in schema
  .spec.containers[name="a]"].ports: duplicate entries for key [containerPort=80,protocol="TCP"]`);
  const others = [{ containerPort: 80, protocol: "UDP" }, { containerPort: 81 }];
  const ports = [{ containerPort: 80 }, { containerPort: 80, protocol: "TCP" }, ...others];
  const spec = { odd: 1, caBundle: "Cg==", containers: [{ odd: 1, odder: 1, none: null, ports }] };
  expect(applicable({ spec }, faults)).toEqual({
    spec: { odd: 1, containers: [{ odder: 1, ports: others }] },
  });
  expect(faultsIn("denied: .spec: field not declared in schema")).toEqual([]);
});

test("no text of a fault can add to an object, or throw", () => {
  const pieces = fc.constantFrom(
    ".a",
    ".b",
    "[",
    "]",
    '"',
    "=",
    ",",
    "\\",
    "a",
    ": field not declared in schema",
    ": duplicate entries for key [",
  );
  const object = { a: [{ a: 1, b: [1, 1, "a"] }, { a: 1 }], b: { a: "a" } };
  fc.assert(
    fc.property(fc.array(pieces, { maxLength: 8 }), (parts) => {
      const result = JSON.stringify(applicable(object, [parts.join("")]));
      expect(result.length).toBeLessThanOrEqual(JSON.stringify(object).length);
    }),
    { seed: 1, numRuns: 2000 },
  );
});
