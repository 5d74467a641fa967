import { expect, test } from "vitest";
import { waitingFor } from "./health.ts";

const children = (...states) => states.map((state, at) => ({ title: `Pod ${at}`, state, message: state }));

test("a parent waits for a failed child before one that is on its way", () => {
  expect(waitingFor(children("ready", "ready"))).toBeUndefined();
  expect(waitingFor(children("ready", "progressing"))).toEqual({
    reason: "RollingOut",
    message: "Pod 1: progressing",
  });
  expect(waitingFor(children("progressing", "failed"))).toEqual({
    reason: "Unhealthy",
    message: "Pod 1: failed",
  });
});
