const NUMERIC = /^[1-9][0-9]*$/;

/** Aggregated servers may use resourceVersions that have no order. */
export function isOrdered(version: string): boolean {
  return NUMERIC.test(version);
}

/** Whether `version` is known to be `target` or later. */
export function hasReached(version: string, target: string): boolean {
  if (version === target) return true;
  if (!isOrdered(version) || !isOrdered(target)) return false;
  return version.length === target.length ? version > target : version.length > target.length;
}
