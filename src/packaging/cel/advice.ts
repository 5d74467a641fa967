import type { Bound } from "./fields.ts";

/** A price, if the bounds at some paths were these. */
export type Pricing = (supposed: ReadonlyMap<string, number>) => number;

const LARGEST = 10_000_000;

function supposing(bounds: readonly Bound[], most: number): Map<string, number> {
  return new Map(bounds.map(({ path, stated }) => [path, Math.min(most, stated ?? most)]));
}

/** The largest number for which these bounds bring the price within the budget; 0 if none does. */
function largestFitting(bounds: readonly Bound[], price: Pricing, budget: number): number {
  let [fits, fails] = [0, LARGEST];
  while (fails - fits > 1) {
    const middle = (fits + fails) >> 1;
    if (price(supposing(bounds, middle)) <= budget) fits = middle;
    else fails = middle;
  }
  return fits;
}

function worded({ path, keyword }: Bound): string {
  return `${path} (${keyword === "maxProperties" ? ".meta({ maxProperties })" : ".max()"})`;
}

/** Which fields to bound, and how tightly, to bring a price within the budget. */
export function adviceFor(
  candidates: readonly Bound[],
  price: Pricing,
  budget: number,
): { fields: string[]; advice: string } {
  const asIs = price(new Map());
  const floor = price(supposing(candidates, 1));
  // One matters if tightening it alone helps, or if the others cannot do without it.
  const relevant = candidates.filter(
    (bound) =>
      price(supposing([bound], 1)) < asIs * 0.99 ||
      price(
        supposing(
          candidates.filter((other) => other !== bound),
          1,
        ),
      ) > Math.max(floor, budget),
  );
  const unbounded = relevant.filter(({ stated }) => stated === undefined);
  for (const bounds of [unbounded, relevant, candidates]) {
    const most = largestFitting(bounds, price, budget);
    if (most === 0) continue;
    const tightened = bounds.filter(({ stated }) => (stated ?? LARGEST) > most);
    const advice = `bound ${tightened.map(worded).join(" and ")}; ${most}${tightened.length > 1 ? " each" : ""} would fit`;
    return { fields: tightened.map(({ path }) => path), advice };
  }
  return {
    fields: [],
    advice:
      'no bound in the schema helps, so simplify it; the server knows no size for an int-or-string, or for what string() or orValue() gives (in a message, use "%d".format([x]))',
  };
}
