// Replicas of different releases must agree on all of this: see docs/replicas.md.
import { digest } from "../../wire/names.ts";

export const SHARE_COUNT = 256;

/** A set of shares: bit n stands for share n. */
export type Shares = bigint;

export const ALL_SHARES: Shares = (1n << BigInt(SHARE_COUNT)) - 1n;

/** The share of the object with this key: its 32-bit FNV-1a hash, with the four bytes folded by exclusive or. */
export function shareOf(key: string): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < key.length; at++) hash = Math.imul(hash ^ key.charCodeAt(at), 0x01000193);
  return (hash ^ (hash >>> 8) ^ (hash >>> 16) ^ (hash >>> 24)) & 0xff;
}

export function sharesFrom(numbers: Iterable<number>): Shares {
  let shares = 0n;
  for (const share of numbers) shares |= 1n << BigInt(share);
  return shares;
}

export function numbersIn(shares: Shares): number[] {
  return Array.from({ length: SHARE_COUNT }, (_, share) => share).filter(
    (share) => (shares >> BigInt(share)) & 1n,
  );
}

export function formatShares(shares: Shares): string {
  return shares.toString(16).padStart(SHARE_COUNT / 4, "0");
}

/** A claim that cannot be read may be a claim on anything. */
export function parseShares(text: string): Shares {
  return /^[0-9a-f]{64}$/.test(text) ? BigInt(`0x${text}`) : ALL_SHARES;
}

/** Deals each share to the member that ranks it highest and has room, so loads are even and few shares move. */
export function deal(members: readonly string[]): Map<string, Shares> {
  const hands = [...new Set(members)].map((member) => ({ member, numbers: [] as number[] }));
  const room = Math.ceil(SHARE_COUNT / hands.length);
  for (let share = 0; share < SHARE_COUNT; share++) {
    const bids = hands
      .filter(({ numbers }) => numbers.length < room)
      .map(({ member, numbers }) => ({ numbers, rank: digest(`${share} ${member}`, 64) }));
    bids.sort((a, b) => (a.rank < b.rank ? 1 : -1))[0]?.numbers.push(share);
  }
  return new Map(hands.map(({ member, numbers }) => [member, sharesFrom(numbers)]));
}
