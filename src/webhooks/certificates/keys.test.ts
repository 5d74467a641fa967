import { expect, test } from "vitest";
import { validityOf } from "../../wire/certificates.ts";
import { advance, bundleOf, issueGeneration, isWhole, stepOf } from "./keys.ts";

const HOUR = 3600_000;
const policy = { hosts: ["a.b.svc"], lifetime: 100 * HOUR };
const current = await issueGeneration(policy);
const { issued, expires } = validityOf(current.cert);

test("the next certificate is issued halfway, or sooner for a shorter lifetime or another host", () => {
  const wait = (change) => stepOf({ current }, { ...policy, ...change }, issued, 0).wait;
  expect(Math.round(wait({}) / HOUR)).toBe(50);
  expect([wait({ lifetime: 2 * HOUR }), wait({ hosts: ["other"] })]).toEqual([HOUR, 0]);
});

test("it is served only once it has been trusted for a minute, or the current one has expired", async () => {
  const keys = { current, next: await issueGeneration({ ...policy, lifetime: 200 * HOUR }) };
  const wait = (now, trustedFor) => stepOf(keys, policy, now, trustedFor).wait;
  const half = issued + 50 * HOUR;
  expect([wait(half, 0), wait(half, 60_000), wait(expires, 0)]).toEqual([60_000, 0, 0]);
  expect(stepOf(keys, policy, issued + 300 * HOUR, 0)).toEqual({ action: "issue", wait: 0 });
});

test("each step's bundle trusts what is served one step before and after it", async () => {
  let keys = { current };
  for (const action of ["issue", "switch", "issue", "switch"]) {
    const after = await advance(keys, { action, wait: 0 }, policy);
    expect(atob(bundleOf(after))).toContain(keys.current.ca);
    expect(atob(bundleOf(keys))).toContain(after.current.ca);
    keys = after;
  }
  expect(atob(bundleOf(keys))).not.toContain(current.ca);
});

test("parts that do not belong together are not whole", async () => {
  const other = await issueGeneration(policy);
  const changes = [{}, { key: other.key }, { ca: other.ca }, { cert: "" }];
  expect(changes.map((change) => isWhole({ ...current, ...change }))).toEqual([true, false, false, false]);
});
