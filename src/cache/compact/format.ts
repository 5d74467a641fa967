// A JSON value, written as its difference from a base value. It never leaves the process.
//
// value  = tag, and what the tag calls for
// text   = tag, length of the base's start to keep, length of its end to keep, byte count, bytes
// list   = tag, steps      A step is one number: how many of the base's members to keep first, and an action.
// record = tag, steps      Numbers are written seven bits a byte.

export const SAME = 0;
export const NULL = 1;
export const TRUE = 2;
export const FALSE = 3;
export const UNDEFINED = 4;
export const COUNT = 5;
export const DOUBLE = 6;
export const BIGINT = 7;
export const UTF8 = 8;
/** For text with half a surrogate pair, which UTF-8 cannot hold. */
export const UTF16 = 9;
export const LIST = 10;
export const RECORD = 11;

export const END = 0;
/** A value follows, written against the base's next member. */
export const CHANGE = 1;
/** Passes over the base's next member. */
export const DROP = 2;
/** A key and a value follow, which the base lacks. */
export const ADD = 3;
/** A key and a value follow, both written against the base's next member. */
export const RENAME = 4;
export const ACTIONS = 5;

export const NO_MEMBERS: readonly never[] = Object.freeze([]);
export const NO_FIELDS: Readonly<Record<string, unknown>> = Object.freeze({});
