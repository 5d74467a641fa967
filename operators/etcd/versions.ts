/** Of "3.5.16" or "3.5", 5. */
export function minorOf(version: string): number {
  return Number(version.split(".")[1]);
}

export function isAtLeast(version: string, floor: string): boolean {
  return version.localeCompare(floor, "en", { numeric: true }) >= 0;
}

/** Whether its restore tool has --bump-revision. */
export function canBump(version: string): boolean {
  return isAtLeast(version, minorOf(version) === 4 ? "3.4.27" : "3.5.10");
}

/** From this minor on, etcd can step back by one. */
export const FIRST_TO_DOWNGRADE = 6;

/** By minor: earlier patches can bring removed members back during the upgrade to the next. */
export const SAFE_TO_LEAVE: Readonly<Record<number, string>> = { 5: "3.5.32", 6: "3.6.11" };
