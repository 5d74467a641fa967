import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { LineBuffer } from "./lines.ts";
import { DEFAULT_TIMING, Deadline } from "./waiting.ts";
import { watchTimes } from "./watch.ts";

test("lines come out whole wherever the bytes are cut", () => {
  const line = fc.string({ unit: fc.constantFrom("a", "é", "€", "😀") });
  fc.assert(
    fc.property(fc.array(line), fc.infiniteStream(fc.integer({ min: 1, max: 9 })), (lines, sizes) => {
      const bytes = Buffer.from(lines.map((text) => `${text}\n`).join(""));
      const buffer = new LineBuffer();
      const seen = [];
      for (let at = 0; at < bytes.length; ) {
        const end = at + sizes.next().value;
        seen.push(...buffer.push(bytes.subarray(at, end)));
        at = end;
      }
      expect([seen, buffer.size]).toEqual([lines, 0]);
    }),
    { seed: 6 },
  );
});

test.each([0, 0.999999])("by default a dead watch is noticed within 20 s (random draw %d)", (draw) => {
  const random = vi.spyOn(Math, "random").mockReturnValue(draw);
  const [http2, http1] = [true, false].map((multiplexed) => watchTimes(DEFAULT_TIMING, multiplexed, false));
  random.mockRestore();
  expect(http2.seconds).toBe(draw ? 599 : 300);
  expect(http2.totalMs - http2.seconds * 1000).toBe(9000);
  expect(DEFAULT_TIMING.silenceMs).toBeLessThan(20_000);
  expect(http1.quietMs).toBeLessThan(20_000);
  expect(http1.quietMs - http1.seconds * 1000).toBeGreaterThan(5000);
});

test("a deadline fires once, a full period after its last restart", () => {
  vi.useFakeTimers();
  const expire = vi.fn();
  const deadline = new Deadline(1200, expire);
  vi.advanceTimersByTime(1100);
  deadline.restart();
  vi.advanceTimersByTime(1100);
  expect(expire).not.toHaveBeenCalled();
  vi.advanceTimersByTime(5000);
  expect(expire).toHaveBeenCalledOnce();
  vi.useRealTimers();
});
