import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { now, Term } from "./term.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test("a term lasts from when its renewal was sent, not from when the reply came", () => {
  const term = new Term(10_000, now());
  const sentAt = now();
  vi.advanceTimersByTime(9000);
  term.extend(sentAt);
  expect(term.isValid()).toBe(true);
  vi.advanceTimersByTime(1000);
  expect([term.signal.aborted, term.isValid()]).toEqual([true, false]);
});

test("renewals keep it, and a late one revives nothing", () => {
  const term = new Term(10_000, now());
  for (let round = 0; round < 10; round++) {
    vi.advanceTimersByTime(9999);
    term.extend(now());
  }
  expect(term.isValid()).toBe(true);
  vi.advanceTimersByTime(10_000);
  term.extend(now());
  expect(term.isValid()).toBe(false);
});

test("it lapses while the machine sleeps, although no timer fires and the monotonic clock stands still", () => {
  const term = new Term(10_000, now());
  vi.setSystemTime(Date.now() + 10_000);
  expect([term.signal.aborted, term.isValid(), term.signal.aborted]).toEqual([false, false, true]);
});

test("setting the clock back does not prolong it", () => {
  const term = new Term(10_000, now());
  vi.setSystemTime(Date.now() - 3_600_000);
  vi.advanceTimersByTime(10_000);
  expect(term.isValid()).toBe(false);
});
