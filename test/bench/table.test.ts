import { expect, test } from "vitest";
import { render } from "../../scripts/bench/table.mjs";

const rendered = (row, runs) => render([{ row, scale: 1, setting: { Node: "20" }, runs }]);

test("the median ratio decides, and a lost row is marked", () => {
  const runs = (...pairs) => pairs.map(([peakMiB, seconds]) => ({ peakMiB, seconds }));
  const text = rendered("pods", {
    setpoint: runs([200, 9], [210, 2], [300, 10]),
    "controller-runtime": runs([1000, 4], [1000, 4], [1000, 4]),
  });
  expect(text).toContain(
    "| Cache 50,000 Pods | Peak RSS | 210 MiB (200–300) | controller-runtime: 1000 MiB | 0.21× (0.20–0.30) | ≤ 0.25× | met |",
  );
  expect(text).toContain("| 2.25× (0.50–2.50) | ≤ 2× | **lost** |");
  expect(text).toContain("For pods: rounds: 3; Node: 20.");
});

test("one stray write in any round loses, and an absent peer wins nothing", () => {
  const text = rendered("restart", { setpoint: [0, 1, 0].map((writes) => ({ writes, seconds: 1 })) });
  expect(text).toContain("| ≤ 0 | **lost** |");
  expect(text).toContain("| controller-runtime: not run |  | ≤ 1× |  |");
});

test("a throughput must reach its target", () => {
  const shards = (perSecond) =>
    rendered("shards", { setpoint: [{ one: { perSecond: 100 }, three: { perSecond } }] });
  expect(shards(250)).toContain("| ≥ 2.5× | met |");
  expect(shards(249)).toContain("| ≥ 2.5× | **lost** |");
});
