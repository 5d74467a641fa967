import fc from "fast-check";

/** Absent where no value could be found. */
export type Values<T = unknown> = fc.Arbitrary<T> | undefined;

const TRIES = 40;
const MORE_TRIES = 400;

/** The values that pass a test. A plain filter would search for ever if none does. */
export function satisfying<T>(values: fc.Arbitrary<T>, passes: (value: T) => boolean): Values<T> {
  const passing = (numRuns: number): T[] => fc.sample(values, { seed: 0, numRuns }).filter(passes);
  if (passing(TRIES).length >= TRIES / 5) return values.filter(passes);
  const few = passing(MORE_TRIES);
  return few.length > 0 ? fc.constantFrom(...few) : undefined;
}

/** Any of the sources that have values. */
export function anyOf<T>(sources: readonly Values<T>[]): Values<T> {
  const present = sources.filter((each) => each !== undefined);
  return present.length > 1 ? fc.oneof(...present) : present[0];
}
