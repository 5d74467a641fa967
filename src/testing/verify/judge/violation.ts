import type { FieldChange } from "../../../runtime/record.ts";

/** How one object differs from what was expected. */
export interface Difference {
  /** Such as "Deployment web". */
  readonly object: string;
  readonly state: "missing" | "unexpected" | "different";
  /** `from` is the expected value, and `to` the actual one. */
  readonly fields: readonly FieldChange[];
}

/** A check has failed, which ends the run. */
export class Violation extends Error {
  override name = "Violation";
  readonly check: string;
  /** What it is about, such as a kind. With `check`, it tells one bug from another. */
  readonly about: string;
  readonly diff: readonly Difference[];

  constructor(check: string, about: string, message: string, diff: readonly Difference[] = []) {
    super(message);
    this.check = check;
    this.about = about;
    this.diff = diff;
  }
}

/** The trial cannot be judged, through no fault of the operator's. */
export class Inconclusive extends Error {
  override name = "Inconclusive";
}
