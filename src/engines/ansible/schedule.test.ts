import { expect, test } from "vitest";
import { ConfigMap, Deployment, Secret } from "../../kinds/index.ts";
import { stateOf } from "./dependents.ts";
import { dueIn, periodOf, triggerOf } from "./schedule.ts";
import type { Watch } from "./watch.ts";

const watch = { reconcilePeriod: 60_000, watchAnnotationsChanges: false } as Watch;
const object = (metadata = {}, rest = {}) =>
  ({ metadata: { name: "a", uid: "1", resourceVersion: "1", ...metadata }, ...rest }) as never;
const withPeriod = (text: string) =>
  object({ annotations: { "ansible.sdk.operatorframework.io/reconcile-period": text } });

test("an annotation sets the period, or ends it, and a bad one is named", () => {
  expect(periodOf(object(), watch)).toBe(60_000);
  expect(periodOf(withPeriod("1h30m"), watch)).toBe(5_400_000);
  expect(periodOf(withPeriod("0s"), watch)).toBe(Infinity);
  expect(periodOf(withPeriod("0"), watch)).toBe(Infinity);
  expect(() => periodOf(withPeriod("often"), watch)).toThrow(/reconcile-period.*often/);
});

test("a run is due a period after the last, and never sooner than a second", () => {
  const last = { inputs: "", time: new Date(100_000).toISOString() };
  expect(dueIn(last, 60_000, 110_000)).toBe(50_000);
  expect(dueIn(last, 1, 100_000)).toBe(1000);
  expect(dueIn(last, Infinity, 110_000)).toBe(Infinity);
  expect(dueIn({ ...last, requeueAfter: 20_000 }, 60_000, 110_000)).toBe(10_000);
  expect(dueIn(last, 60_000, 0), "a clock that is behind").toBe(60_000);
  expect(dueIn({ ...last, time: "damaged" }, 60_000, 0)).toBe(0);
});

test("a parent runs its role for a new generation, and for annotations only if the watch says so", () => {
  const trigger = (metadata: object, watchAnnotationsChanges = false) =>
    triggerOf(Deployment, object({ generation: 1, ...metadata }), { ...watch, watchAnnotationsChanges });
  const annotations = { a: "b" };
  expect(trigger({ annotations, labels: annotations, resourceVersion: "2" })).toBe(trigger({}));
  expect(trigger({ generation: 2 })).not.toBe(trigger({}));
  expect(trigger({ uid: "2" })).not.toBe(trigger({}));
  expect(trigger({ annotations }, true)).not.toBe(trigger({}, true));
});

test("a child has changed unless only its status or Kubernetes' own notes have", () => {
  const before = stateOf(Deployment, object({ generation: 1 }));
  const annotations = { "deployment.kubernetes.io/revision": "2" };
  const rolled = object({ generation: 1, resourceVersion: "2", annotations }, { status: { replicas: 1 } });
  expect(stateOf(Deployment, rolled)).toBe(before);
  for (const change of [{ generation: 2 }, { labels: { a: "b" } }, { annotations: { a: "b" } }, { uid: "2" }])
    expect(stateOf(Deployment, object({ generation: 1, ...change }))).not.toBe(before);
  const [one, two] = [object({}, { data: { a: "1" } }), object({}, { data: { a: "2" } })];
  expect(stateOf(ConfigMap, one)).not.toBe(stateOf(ConfigMap, two));
  expect(stateOf(Secret, one), "no hash of a Secret's value is stored").toBe(stateOf(Secret, two));
});
