import { expect, test } from "vitest";
import { runsAround, runsOrProblem } from "./schedule.ts";

const around = (now, schedule, zone = "UTC") =>
  Object.values(runsAround(Date.parse(now), schedule, zone)).map((time) =>
    new Date(time).toISOString().slice(0, 16),
  );

test("a run is due from its very millisecond", () => {
  expect(around("2026-06-01T09:59:59.999Z", "@hourly")).toEqual(["2026-06-01T09:00", "2026-06-01T10:00"]);
  expect(around("2026-06-01T10:00:00.000Z", "@hourly")).toEqual(["2026-06-01T10:00", "2026-06-01T11:00"]);
});

test("a time that the clocks repeat runs once, and one that they skip still runs", () => {
  const zone = "America/New_York";
  expect(around("2026-11-01T06:45Z", "30 1 * * *", zone)).toEqual(["2026-11-01T05:30", "2026-11-02T06:30"]);
  expect(around("2026-03-08T08:00Z", "30 2 * * *", zone)).toEqual(["2026-03-08T07:00", "2026-03-09T06:30"]);
});

test.each(["", "often", "61 * * * *", "0 0 30 2 *", "2999-01-01T00:00:00"])(
  "%j is no schedule",
  (schedule) => {
    expect(() => runsAround(0, schedule, "UTC")).toThrow(/is no cron schedule/);
  },
);

test("a schedule that is absent has no runs, and a bad one only a problem", () => {
  expect(runsOrProblem(0)).toEqual({});
  expect(runsOrProblem(0, { schedule: "@hourly" }).next).toBe(3_600_000);
  expect(runsOrProblem(0, { schedule: "@hourly", timeZone: "Mars" })).toEqual({
    problem: expect.stringContaining("no time zone"),
  });
});
