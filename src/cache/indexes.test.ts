import { describe, expect, test } from "vitest";
import { ConfigMap } from "../kinds/index.ts";
import { BY_PARENT } from "../runtime/children/marks.ts";
import { Subscriptions } from "../runtime/subscriptions.ts";
import { requirementsOf } from "../wire/selector.ts";
import { candidatesFor } from "./indexes.ts";
import { Informer } from "./informer.ts";
import { View } from "./view.ts";

const COUNT = 2000;
const expression = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });

function configMap(
  n,
  labels = { app: "shared", id: `i${n}`, [`own-${n}`]: "", ...(n > 0 && { usual: "yes" }) },
) {
  const ownerReferences = [{ uid: `parent-${n}`, controller: true }];
  return {
    metadata: { namespace: "n", name: `c${n}`, uid: `u${n}`, resourceVersion: "1", labels, ownerReferences },
  };
}

function cached() {
  const informer = new Informer({ kind: ConfigMap, selector: [] });
  for (let n = 0; n < COUNT; n++) informer.mirror.event("ADDED", configMap(n));
  const { store } = informer.mirror;
  const decodesIn = (act) => {
    const before = store.usage.decodes;
    act();
    return store.usage.decodes - before;
  };
  return { store, decodesIn, view: new View(ConfigMap, [informer]) };
}

describe("among 2,000 objects, a read looks at no more than it finds", () => {
  test.for([
    ["equality", { id: "i7" }, ["c7"]],
    ["a broad label and a narrow one", { app: "shared", id: "i7" }, ["c7"]],
    ["a set", expression("id", "In", "i7", "i8", "i7", "none"), ["c7", "c8"]],
    ["existence", expression("own-7", "Exists"), ["c7"]],
    ["absence", expression("usual", "DoesNotExist"), ["c0"]],
    ["exclusion", expression("usual", "NotIn", "yes"), ["c0"]],
    ["a label that nothing has", { none: "x" }, []],
  ])("%s", ([, labels, names]) => {
    const { store, view, decodesIn } = cached();
    const selector = requirementsOf(labels);
    for (const namespace of ["n", undefined]) {
      expect(candidatesFor(store, namespace, selector)).toHaveLength(names.length);
      const select = () =>
        expect(view.select(namespace, selector).map(({ metadata }) => metadata.name)).toEqual(names);
      expect(decodesIn(select)).toBeLessThanOrEqual(names.length);
    }
  });

  test("a parent's children", () => {
    const { view, decodesIn } = cached();
    view.group(BY_PARENT, "parent-0");
    expect(decodesIn(() => expect(view.group(BY_PARENT, "parent-7")).toHaveLength(1))).toBe(1);
  });

  test("however many labels are selected on", () => {
    const { store, view, decodesIn } = cached();
    const select = (n) => view.select("n", requirementsOf(expression(`own-${n}`, "Exists")));
    for (let n = 0; n < 20; n++) select(n);
    expect(
      decodesIn(() => Array.from({ length: 500 }, (_, n) => expect(select(20 + n)).toHaveLength(1))),
    ).toBe(500);
    store.set("n/c7", configMap(7, { "own-600": "x" }));
    store.delete("n/c600");
    expect(select(600).map(({ metadata }) => metadata.name)).toEqual(["c7"]);
    expect(view.select("n", requirementsOf(expression("usual", "DoesNotExist")))).toHaveLength(2);
  });
});

describe("among 2,000 readers, an event tests only a few selectors", () => {
  test.for([
    ["equality", (n) => ({ id: `i${n}` }), 1],
    ["a broad label and a narrow one", (n) => ({ app: "shared", id: `i${n}` }), 1],
    ["a set", (n) => expression("id", "In", `i${n}`, `i${n + 1}`), 2],
    ["existence", (n) => expression(`own-${n}`, "Exists"), 1],
    ["one selector for all, which does not match", () => ({ app: "shared", usual: "no" }), 0],
  ])("%s", ([, labelsOf, woken]) => {
    const subscriptions = new Subscriptions();
    for (let n = 0; n < COUNT; n++) {
      subscriptions.toObject(`r${n}`, ConfigMap, { namespace: "n", name: "shared" });
      subscriptions.toList(`r${n}`, ConfigMap, "n", requirementsOf(labelsOf(n)));
    }
    let looks = 0;
    const { metadata } = configMap(7);
    const labels = new Proxy(metadata.labels, {
      getOwnPropertyDescriptor(target, key) {
        looks++;
        return Object.getOwnPropertyDescriptor(target, key);
      },
    });
    const change = { type: "created", object: { metadata: { ...metadata, labels } } };
    expect(subscriptions.readersOf(ConfigMap, change).size).toBe(woken);
    expect(looks).toBeLessThan(30);
    for (let n = 0; n < COUNT; n++) subscriptions.clear(`r${n}`);
    expect(subscriptions.readersOf(ConfigMap, change).size).toBe(0);
  });
});
