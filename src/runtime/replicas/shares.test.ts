import fc from "fast-check";
import { expect, test } from "vitest";
import { ALL_SHARES, deal, formatShares, numbersIn, parseShares, shareOf, sharesFrom } from "./shares.ts";

const members = fc.uniqueArray(fc.string(), { minLength: 1, maxLength: 9 });
const seeded = { seed: 1, numRuns: 25 };

test("every share goes to one member, evenly, whatever the order in which members are listed", () => {
  fc.assert(
    fc.property(members, (names) => {
      const hands = [...deal(names).values()].map(numbersIn);
      expect(hands.flat().sort((a, b) => a - b)).toEqual(numbersIn(ALL_SHARES));
      expect(Math.max(...hands.map((hand) => hand.length))).toBe(Math.ceil(256 / names.length));
      expect(deal(names.toReversed())).toEqual(deal(names));
    }),
    seeded,
  );
});

test("a member that joins takes its part, and few other shares move", () => {
  fc.assert(
    fc.property(members, (names) => {
      const after = deal([...names, "a newcomer with a long name"]);
      const moved = [...deal(names)].flatMap(([name, shares]) => numbersIn(shares & ~after.get(name)));
      expect(moved.length).toBeLessThan(256 / (names.length + 1) + 45);
    }),
    seeded,
  );
});

test("keys that differ only in a counter spread over all shares", () => {
  const loads = Array.from({ length: 256 }, () => 0);
  for (let at = 0; at < 25_600; at++) loads[shareOf(`shop/widget-${at}`)]++;
  expect(Math.min(...loads)).toBeGreaterThan(60);
  expect(Math.max(...loads)).toBeLessThan(140);
});

test("the hash is FNV-1a's, which replicas of other releases use too", () => {
  // The published hashes are e40c292c and bf9cf968.
  expect([shareOf("a"), shareOf("foobar")]).toEqual([0xe4 ^ 0x0c ^ 0x29 ^ 0x2c, 0xbf ^ 0x9c ^ 0xf9 ^ 0x68]);
});

test("a claim reads back, and any other text counts as a claim on everything", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(255)), fc.string(), (numbers, text) => {
      expect(parseShares(formatShares(sharesFrom(numbers)))).toBe(sharesFrom(numbers));
      expect(parseShares(text)).toBe(ALL_SHARES);
    }),
    seeded,
  );
});
