import { expect, test } from "vitest";
import { setpoint } from "../cli/fixtures/cli.ts";
import { csvOf } from "./columns.ts";

test.each([
  ["=SUM(A1)", "'=SUM(A1)"],
  ["+1", "'+1"],
  ["-1", "'-1"],
  [" @x", "' @x"],
  ['a,"b";=c', '"a,""b"";=c"'],
  ["shop", "shop"],
])("the name %j is the cell %j", (operator, cell) => {
  const rows = [
    { operator, units: {}, cpuUsedCoreHours: null, cpuRequestedCoreHours: 0.5, cost: "-0.000001" },
  ];
  const gaps = [{ from: "2026-03-01T00:00:00Z", to: "2026-03-01T00:01:30Z" }];
  const [, line] = csvOf({ by: ["operator"], rows, gaps, currency: "USD", from: "a", to: "b" }).split("\r\n");
  expect(line).toBe(`${cell},0.5,,,,,,,,-0.000001,USD,a,b,90`);
});

test.for([
  ["--by colour", 'no grouping "colour"'],
  ["--from 2026-03-02 --to 2026-03-01", "upside down"],
  ["--from 2026-02-30", "--from cannot be"],
  ["--from 2026-03-01T10:00", "a time with its zone"],
  ["--since 1h --from 2026-03-01", "does not go with --since"],
  ["monthly --by kind", "does not go with a Report"],
])("report %s is a wrong call", async ([args, cause]) => {
  const { code, stderr } = await setpoint(["report", ...args.split(" ")]).ended;
  expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
});
