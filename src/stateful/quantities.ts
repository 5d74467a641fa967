import { SetpointError } from "../wire/errors.ts";

const BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const QUANTITY = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:([KMGTPE]i)|[eE]([+-]?\d+)|([numkMGTPE]))?$/;

/** A quantity such as "1.5Gi" in bytes, rounded up. */
export function bytesOf(quantity: string | number): number {
  return scaled(quantity, 0);
}

/** A quantity such as "0.5" or "250m" in thousandths, rounded up. */
export function thousandthsOf(quantity: string | number): number {
  return scaled(quantity, 3);
}

function scaled(quantity: string | number, places: number): number {
  const [, amount, binary = "", exponent = 0, decimal = ""] = QUANTITY.exec(String(quantity)) ?? [];
  if (!amount) throw new SetpointError(`${JSON.stringify(quantity)} is not a quantity such as "8Gi".`);
  const power = places + Number(exponent) + 3 * (DECIMAL.indexOf(decimal) - DECIMAL.indexOf(""));
  return Math.ceil(Number(`${amount}e${power}`) * 1024 ** BINARY.indexOf(binary));
}

/** Bytes as an exact quantity, in the largest binary unit that divides them. */
export function quantityOf(bytes: number): string {
  const unit = bytes === 0 ? 0 : BINARY.findLastIndex((_, power) => bytes % 1024 ** power === 0);
  return `${bytes / 1024 ** unit}${BINARY[unit]}`;
}
