import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { junitOf } from "../../src/cli/verify/junit.ts";
import { smallerTrials } from "../../src/testing/verify/confirm.ts";
import { Reference } from "../../src/testing/verify/judge/reference.ts";
import { Restlessness } from "../../src/testing/verify/judge/restless.ts";
import { settingsOf } from "../../src/testing/verify/options.ts";
import { Usage } from "../../src/testing/verify/subject/permissions.ts";

/** A snapshot of children in a namespace of its own, each given as [kind, name, fields]. */
function snapshot(make) {
  const namespace = `lane-${randomUUID().slice(0, 8)}`;
  const sightings = make(namespace).map(([kind, name, { metadata, ...fields } = {}]) => ({
    address: { kind: { kind, namespaced: true }, namespace, name },
    object: {
      apiVersion: "v1",
      kind,
      metadata: { name, namespace, uid: randomUUID(), ...metadata },
      ...fields,
    },
    origin: "child",
    reports: true,
  }));
  return { namespace, standsFor: "default", sightings };
}
const referenceOf = (make) => new Reference([0, 1].map(() => ({ states: [snapshot(make)], lostClaims: [] })));

describe("states", () => {
  test("what varies between clean runs is masked, and its neighbours are not", () => {
    const service = (port) => (namespace) => [
      ["Service", "a", { spec: { clusterIP: randomUUID().slice(0, 8), port, host: `a.${namespace}.svc` } }],
    ];
    const reference = referenceOf(service(80));
    expect(reference.masks).toEqual(["Service a: spec.clusterIP"]);
    expect(reference.compare(0, snapshot(service(80)), "exact")).toEqual([]);
    expect(reference.compare(0, snapshot(service(81)), "exact")).toEqual([
      { object: "Service a", state: "different", fields: [{ path: "spec.port", from: 80, to: 81 }] },
    ]);
  });

  test("times, generations and the order of conditions never count, but a status that lags does", () => {
    const parent = (generation, observedGeneration, at, types) => () => [
      [
        "Thing",
        "a",
        {
          metadata: { generation },
          status: { observedGeneration, at, conditions: types.map((type) => ({ type })) },
        },
      ],
    ];
    const reference = referenceOf(parent(1, 1, "2026-01-01T00:00:00Z", ["A", "B"]));
    const compared = (...fields) => reference.compare(0, snapshot(parent(...fields)), "exact");
    expect(compared(3, 3, "2027-01-01T00:00:00.5+01:00", ["B", "A"])).toEqual([]);
    expect(compared(3, 2, "2026-01-01T00:00:00Z", ["A", "B"])).toHaveLength(1);
  });

  test("the random name of a Pod's token volume does not count, but its absence does", () => {
    const pod = (count) => () => {
      const volume = { name: `kube-api-access-${randomUUID().slice(0, 5)}`, projected: { defaultMode: 420 } };
      return [["Pod", "a", { spec: { volumes: [{ name: "data" }, volume].slice(0, count) } }]];
    };
    const reference = referenceOf(pod(2));
    expect(reference.compare(0, snapshot(pod(2)), "exact")).toEqual([]);
    expect(reference.compare(0, snapshot(pod(1)), "exact")).toHaveLength(1);
  });

  test("objects with random names are counted", () => {
    const maps = (count) => () =>
      Array.from({ length: count }, () => ["ConfigMap", `a-${randomUUID().slice(0, 8)}`]);
    const reference = referenceOf(maps(1));
    expect(reference.compare(0, snapshot(maps(1)), "exact")).toEqual([]);
    expect(reference.compare(0, snapshot(maps(2)), "exact")).toMatchObject([
      { object: "ConfigMap * #2", state: "unexpected" },
    ]);
  });

  test("a loose comparison sets aside retained and created-once children, and no others", () => {
    const created = { metadata: { annotations: { "setpoint.dev/intent": "created" } } };
    const left = snapshot(() => [
      ["PersistentVolumeClaim", "data"],
      ["ConfigMap", "seed", created],
      ["ConfigMap", "old"],
    ]);
    const reference = referenceOf(() => []);
    expect(reference.compare(0, left, "exact")).toHaveLength(3);
    expect(reference.compare(0, left, "loose")).toMatchObject([{ object: "ConfigMap old" }]);
  });

  test("by another way, another plan may have run last, but it must have ended alike", () => {
    const thing = (name, state) => () => [["Thing", "a", { status: { lastPlan: { name, state } } }]];
    const reference = referenceOf(thing("update", "COMPLETE"));
    expect(reference.compare(0, snapshot(thing("deploy", "COMPLETE")), "loose")).toEqual([]);
    expect(reference.compare(0, snapshot(thing("deploy", "COMPLETE")), "exact")).toHaveLength(1);
    expect(reference.compare(0, snapshot(thing("deploy", "ERROR")), "loose")).toHaveLength(1);
  });

  test("a Secret's values are compared and never shown", () => {
    const secret = (password) => () => [["Secret", "a", { data: { password } }]];
    const diff = referenceOf(secret("aHVudGVyMg==")).compare(0, snapshot(secret("c3dvcmRmaXNo")), "exact");
    expect(diff[0].fields[0].path).toBe("data.password");
    expect(JSON.stringify(diff)).not.toMatch(/aHVudGVyMg|c3dvcmRmaXNo/);
  });

  test("a pull policy that the server kept from an earlier image is not the operator's doing", () => {
    const pod = (imagePullPolicy) => () => [
      ["Thing", "a", { spec: { containers: [{ name: "c", image: "web", imagePullPolicy }] } }],
    ];
    expect(referenceOf(pod("Always")).compare(0, snapshot(pod("IfNotPresent")), "loose")).toEqual([]);
    expect(referenceOf(pod("Never")).compare(0, snapshot(pod("Always")), "loose")).toHaveLength(1);
  });

  test("nor is an empty list that an apply left in a child", () => {
    const thing = (spec) => () => [["Thing", "a", { spec: { size: 1, ...spec } }]];
    const differing = (spec, strictness) =>
      referenceOf(thing({})).compare(0, snapshot(thing(spec)), strictness);
    expect(differing({ ports: [] }, "loose")).toEqual([]);
    expect([differing({ ports: [] }, "exact").length, differing({ ports: [1] }, "loose").length]).toEqual([
      1, 1,
    ]);
  });
});

describe("writes", () => {
  const write = { verb: "patch", kind: "Thing", title: "Thing a", subresource: "status", code: 200 };
  const verdict = (times, { rollingOut = false, code = 200 } = {}) => {
    const judge = new Restlessness(10_000);
    return times.map((time) => judge.note({ ...write, code }, time, rollingOut)).find(Boolean)?.check;
  };
  const every = (interval, count) => Array.from({ length: count }, (_, at) => at * interval);

  test("a flurry, a rollout and refused retries are no finding", () => {
    expect(verdict(every(20, 60))).toBeUndefined();
    expect(verdict(every(1000, 60), { rollingOut: true })).toBeUndefined();
    expect(verdict(every(1000, 60), { code: 422 })).toBeUndefined();
  });

  test("a heartbeat is one, and so is a hot loop that backs off", () => {
    expect(verdict(every(2000, 7))).toBe("writes-stop");
    expect(verdict([...every(10, 20), 1200, 3200, 7200])).toBe("writes-stop");
  });
});

test("unused permissions allow for wildcards, subresources, refusals and an apply that creates", () => {
  const usage = new Usage();
  const request = { group: "apps", resource: "deployments", name: "a", headers: {}, query: {} };
  usage.note({ ...request, verb: "patch", code: 201 });
  usage.note({ ...request, verb: "get", subresource: "scale", code: 200 });
  usage.note({ ...request, verb: "delete", code: 403 });
  const rules = [
    { apiGroups: ["apps"], resources: ["deployments"], verbs: ["*"] },
    { apiGroups: ["apps"], resources: ["deployments/scale"], verbs: ["get", "update"] },
  ];
  expect(usage.unused([{ rules }])).toEqual([
    { resource: "deployments.apps", verbs: ["delete", "deletecollection", "get", "list", "update", "watch"] },
    { resource: "deployments.apps/scale", verbs: ["update"] },
  ]);
});

test("shrinking drops what follows the failure, and the fault stays with its step", () => {
  const steps = ["a", "b", "c", "d"].map((title) => ({ title, objects: [{}] }));
  const outcome = { trial: { id: "crash", steps, fault: { step: 1 } }, recording: { step: 2, fired: true } };
  const told = [...smallerTrials(outcome)].map(
    ({ steps, fault }) => `${steps.map(({ title }) => title).join("")} in ${steps[fault.step].title}`,
  );
  expect(told).toEqual(["ab in b", "ac in c", "bc in b"]);
});

test.each([
  [{ waive: { leaks: "typo" } }, /no "leaks" to waive: use one of .*leak,/],
  [{ waive: { leak: " " } }, /needs a reason/],
  [{ invariants: { leak: () => true } }, /rename it/],
  [{ only: ["crashes"] }, /no trial "crashes"/],
  [{ seed: 1.5 }, /seed must be a whole number/],
  [{ budget: "soon" }, /budget is wrong/],
  [{ nodes: 1, kubeconfig: "a" }, /nodes or a kubeconfig/],
])("%o is refused", (options, message) => {
  expect(() => settingsOf(options)).toThrow(message);
});

test("JUnit keeps an operator's text as text, and counts what was left untried", () => {
  const text = '</failure>&"\u001b[0m\ud800';
  const xml = junitOf({
    operator: text,
    seed: 1,
    seconds: 2,
    notes: [],
    untried: ["delay:1"],
    trials: [
      { id: "crash:1", outcome: "failed", seconds: 1 },
      { id: "clean", outcome: "passed", seconds: 1 },
    ],
    findings: [{ trial: "crash:1", alsoIn: [], check: "leak", message: text, story: text }],
  });
  expect(xml).toContain('tests="3" failures="1" errors="0" skipped="1"');
  expect(xml.match(/<\/failure>/g)).toHaveLength(1);
  expect([xml.includes("\u001b"), xml.isWellFormed()]).toEqual([false, true]);
});
