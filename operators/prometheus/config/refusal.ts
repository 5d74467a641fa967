/** Users' automation may match on these, so none may be renamed. */
export type Reason =
  | "InvalidField"
  | "UnsupportedField"
  | "InvalidRegex"
  | "InvalidRelabeling"
  | "InvalidExpression"
  | "SecretMissing"
  | "ConfigMapMissing"
  | "InvalidCertificate"
  | "NotAllowed"
  | "TooLarge";

/** Why an object is left out of the configuration. */
export class Refusal extends Error {
  readonly reason: Reason;

  constructor(reason: Reason, message: string) {
    super(message);
    this.name = "Refusal";
    this.reason = reason;
  }
}

/** `at` is the field's path, and `problem` the rest of the sentence. */
export function refuse(reason: Reason, at: string, problem: string): never {
  throw new Refusal(reason, `${at} ${problem}.`);
}

/** A user's text, short enough for a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60).toWellFormed()}…` : text);
}
