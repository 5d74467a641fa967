import fc from "fast-check";
import { expect, test } from "vitest";
import { ConfigMap, Secret } from "../kinds/index.ts";
import { Subscriptions } from "../runtime/subscriptions.ts";
import { requirementsOf, satisfies } from "../wire/selector.ts";
import { Informer } from "./informer.ts";
import { keyOf } from "./store.ts";
import { View } from "./view.ts";

const [key, value, namespace] = [
  ["k", "constructor"],
  ["1", "2"],
  ["n", "m"],
].map((of) => fc.constantFrom(...of));
const requirement = fc.oneof(
  fc.record({
    key,
    operator: fc.constantFrom("In", "NotIn"),
    values: fc.uniqueArray(value, { minLength: 1 }),
  }),
  fc.record({ key, operator: fc.constantFrom("Exists", "DoesNotExist") }),
);

test("indexed selects equal a scan, and a list's reader is woken exactly when its result is touched", () => {
  const write = fc.record({
    namespace,
    name: fc.constantFrom("a", "b"),
    labels: fc.option(fc.dictionary(key, value)),
  });
  const query = [fc.option(namespace, { nil: undefined }), fc.array(requirement, { maxLength: 2 })];
  const property = fc.property(
    fc.array(write, { maxLength: 20 }),
    ...query,
    (writes, where, matchExpressions) => {
      const selector = requirementsOf({ matchExpressions });
      const informer = new Informer({ kind: ConfigMap, selector: [] });
      const view = new View(ConfigMap, [informer]);
      const subscriptions = new Subscriptions();
      subscriptions.toList("reader", ConfigMap, where, selector);
      const matches = (object) =>
        !!object &&
        (where ?? object.metadata.namespace) === object.metadata.namespace &&
        satisfies(object.metadata.labels, selector);
      let woken;
      view.listen((change) => {
        woken = subscriptions.readersOf(ConfigMap, change).has("reader");
      });
      const all = new Map();
      for (const [at, metadata] of writes.entries()) {
        const before = all.get(keyOf(metadata));
        const after = { metadata: { ...metadata, uid: keyOf(metadata), resourceVersion: String(at + 1) } };
        if (!metadata.labels && !before) continue;
        informer.mirror.event(metadata.labels ? "MODIFIED" : "DELETED", metadata.labels ? after : before);
        all.set(keyOf(metadata), metadata.labels ? after : undefined);
        expect(woken).toBe(matches(before) || matches(all.get(keyOf(metadata))));
        expect(view.select(where, selector)).toEqual(
          [...all.keys()]
            .sort((a, b) => a.localeCompare(b))
            .map((each) => all.get(each))
            .filter(matches),
        );
      }
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a cached Secret holds neither its data nor kubectl's copy of it", () => {
  const informer = new Informer({ kind: Secret, selector: [] });
  informer.serve(Secret, undefined);
  const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "hunter22", note: "kept" };
  informer.learn({
    metadata: { namespace: "n", name: "s", uid: "u", resourceVersion: "1", annotations },
    data: { k: "hunter22" },
  });
  const cached = JSON.stringify(informer.mirror.store.get("n/s"));
  expect(cached).toContain("kept");
  expect(cached).not.toContain("hunter22");
});
