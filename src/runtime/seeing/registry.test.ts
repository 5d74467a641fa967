import { expect, test } from "vitest";
import { Log } from "../log.ts";
import { counter, gauge, histogram } from "./metric.ts";
import { OwnMetrics } from "./own-metrics.ts";
import { Registry } from "./registry.ts";

test("the text format, with bounds spelled as Go spells them", () => {
  const registry = new Registry();
  registry
    .gauge({ name: "level", help: "A\nB\\", labels: ["a"] })("x")
    .set(Number.NEGATIVE_INFINITY);
  const series = registry.histogram({ name: "h", help: "H." }, [1e-8, 0.0001, 1, 2e6])();
  for (const value of [1, 3e6]) series.observe(value);
  expect(registry.render().split("\n")).toEqual([
    "# HELP level A\\nB\\\\",
    "# TYPE level gauge",
    'level{a="x"} -Inf',
    "# HELP h H.",
    "# TYPE h histogram",
    'h_bucket{le="1e-08"} 0',
    'h_bucket{le="0.0001"} 0',
    'h_bucket{le="1"} 1',
    'h_bucket{le="2e+06"} 1',
    'h_bucket{le="+Inf"} 2',
    "h_sum 3000001",
    "h_count 2",
    "",
  ]);
});

test.for([
  [{ name: "a-b" }, "its name must be"],
  [{ name: "workqueue_mine" }, "are the framework's"],
  [{ help: "" }, "a line of help"],
  [{ labels: ["a", "a"] }, "different names"],
  [{ labels: ["le"] }, "for its buckets"],
  [{ buckets: [2, 1] }, "numbers that rise"],
  [{ maxSeries: 0 }, "maxSeries"],
])("a declaration with %j is refused", ([options, problem]) => {
  expect(() => histogram({ name: "a", help: "A.", ...options })).toThrow(problem);
});

test("a mistake in using a metric names it, and leaves the scrape whole", () => {
  const registry = new Registry();
  const metric = new OwnMetrics(registry, new Log(() => {}, "error")).measure(String, () => undefined);
  const made = counter({ name: "made_total", help: "Made.", labels: ["kind"] });
  expect(() => metric(made, {})).toThrow('made_total needs a value for its label "kind"');
  expect(() => metric(made, { kind: "a" }).add(-1)).toThrow("cannot take -1");
  expect(() => metric(made, { kind: "a" }).add(Number.NaN)).toThrow("cannot take NaN");
  expect(() => metric(gauge({ name: "made_total", help: "Other." }))).toThrow("declared twice");
  expect(registry.render()).toBe("");
});

test("a gauge that was removed and set again is not taken away by its earlier holder", () => {
  const registry = new Registry();
  const own = new OwnMetrics(registry, new Log(() => {}, "error"));
  const level = gauge({ name: "level", help: "Level." });
  const [first, second] = [{}, {}];
  const of = (holder) => own.measure(String, () => holder)(level);
  of(first).set(1);
  of(second).remove();
  expect(registry.render()).toBe("");
  of(second).set(2);
  own.release(first);
  expect(registry.render()).toContain("\nlevel 2\n");
  own.release(second);
  expect(registry.render()).toBe("");
});
