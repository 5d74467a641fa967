// Money, in whole numbers throughout. Each part of a row is rounded once, to a millionth, and totals are sums of those.
import type { Rates } from "../kinds/report.ts";
import type { Amounts, Subject } from "./model.ts";

export const [CORE_HOUR, GIB_HOUR] = [1000n * 3600n, 1024n ** 2n * 3600n];
const [PLACES, PRICE_PLACES] = [6, 18];

/** `amount / per` at this price, in millionths. A half goes to the even neighbour. */
export function charge(amount: bigint, per: bigint, price: string): bigint {
  const [whole = "", fraction = ""] = price.split(".");
  const top = (amount < 0n ? -amount : amount) * BigInt(whole + fraction.padEnd(PRICE_PLACES, "0"));
  const bottom = per * 10n ** BigInt(PRICE_PLACES - PLACES);
  const [floor, twice] = [top / bottom, 2n * (top % bottom)];
  const rounded = twice > bottom || (twice === bottom && floor % 2n === 1n) ? floor + 1n : floor;
  return amount < 0n ? -rounded : rounded;
}

export function decimalOf(millionths: bigint): string {
  const digits = (millionths < 0n ? -millionths : millionths).toString().padStart(PLACES + 1, "0");
  return `${millionths < 0n ? "-" : ""}${digits.slice(0, -PLACES)}.${digits.slice(-PLACES)}`;
}

export function chargesOf(
  { cpu_billed, memory_billed, storage }: Amounts,
  rates: Rates,
): Record<"cpu" | "memory" | "storage", bigint> {
  return {
    cpu: charge(cpu_billed, CORE_HOUR, rates.cpuCoreHour),
    memory: charge(memory_billed, GIB_HOUR, rates.memoryGiBHour),
    storage: charge(storage, GIB_HOUR, rates.storageGiBHour),
  };
}

/** `undefined` if it has no price. */
export function unitCharge(
  { name, hourly }: NonNullable<Subject["unit"]>,
  amount: bigint,
  { units }: Rates,
): bigint | undefined {
  const rate = Object.hasOwn(units, name) ? units[name] : undefined;
  return rate && charge(amount, BigInt(rate.per) * (hourly ? 3600n : 1n), rate.price);
}
