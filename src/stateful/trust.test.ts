import { expect, test } from "vitest";
import { createAuthority, validityOf } from "../wire/certificates.ts";
import { advanced, authorityLifetime, bundleOf } from "./trust.ts";

const DAY = 86_400_000;
const lifetime = 100 * DAY;
const [old, young] = [
  await createAuthority({ name: "old", lifetime: authorityLifetime(lifetime) }),
  await createAuthority({ name: "young", lifetime: 2 * authorityLifetime(lifetime) }),
];
const { expires } = validityOf(old.cert);

/** Each stage, with the days that the old authority then had left. */
async function stages({ from = 400, rotation = "", loaded = true, current = old }) {
  let trust = { format: 1, current, since: 0, rotation: "", urgent: false };
  const seen = [];
  for (let left = from; left > -5; left--) {
    const next = await advanced(
      trust,
      { now: expires - left * DAY, lifetime, rotation, loaded },
      async () => young,
    );
    const trusted = Object.entries({ old, young }).filter(([, { cert }]) => bundleOf(next).includes(cert));
    if (next !== trust)
      seen.push(
        `${left}: trusts ${trusted.map(([name]) => name).join(" and ")}; ${next.current.cert === old.cert ? "old" : "young"} signs`,
      );
    trust = next;
  }
  return seen;
}

const rotationAt = (first, second, third) => [
  `${first}: trusts old and young; old signs`,
  `${second}: trusts old and young; young signs`,
  `${third}: trusts young; young signs`,
];

test("an authority is replaced in good time, with pauses for clients to follow", async () => {
  expect(await stages({})).toEqual(rotationAt(300, 250, 150));
});

test("a request, or a lost key, skips the pauses", async () => {
  expect(await stages({ rotation: "leak" })).toEqual(rotationAt(400, 399, 398));
  expect(await stages({ current: { cert: old.cert } })).toEqual(rotationAt(400, 399, 398));
});

test("it waits for the servers until the old authority has expired", async () => {
  expect(await stages({ loaded: false })).toEqual(rotationAt(300, 0).slice(0, 2));
});

test("a rotation that begins late switches before the expiry", async () => {
  expect((await stages({ from: 30 })).slice(0, 2)).toEqual(rotationAt(30, 20).slice(0, 2));
});
