// A JSON value, written as its difference from a base value. It never leaves the process.
//
// Everything begins with a step: one number, `kept * CODES + code`. Within a list or record, `kept` says how many
// of the base's members come first, unchanged. A code for a value then replaces the base's next member.
// Numbers are written seven bits a byte.

export const SAME = 0;
export const NULL = 1;
export const TRUE = 2;
export const FALSE = 3;
export const UNDEFINED = 4;
/** A number follows. */
export const COUNT = 5;
export const DOUBLE = 6;
/** Its digits follow, as text. */
export const BIGINT = 7;
/** Steps follow, up to an `END`. Items past the end of the base are written against the item before them. */
export const LIST = 8;
export const RECORD = 9;

// Text is: how much of the base's start to keep, doubled, plus 1 if how much of its end to keep follows;
// then the size of what lies between, and that itself.
export const UTF8 = 10;
/** For text with half a surrogate pair, which UTF-8 cannot hold. */
export const UTF16 = 11;
/** Two characters a byte, from one of these alphabets. Digests, times and addresses are most of what differs. */
export const PACKED = 12;
export const ALPHABETS: readonly string[] = ["0123456789abcdef", "0123456789-:.TZ+"];

export const END = 14;
/** Passes over the base's next member. */
export const DROP = 15;
/** A key and a value follow, which the base lacks. */
export const ADD = 16;
/** A key and a value follow, both written against the base's next member. */
export const RENAME = 17;
export const CODES = 18;

export const NO_MEMBERS: readonly never[] = Object.freeze([]);
export const NO_FIELDS: Readonly<Record<string, unknown>> = Object.freeze({});
