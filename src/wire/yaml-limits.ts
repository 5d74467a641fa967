export const MAX_MIB = 64;
export const MAX_DEPTH = 200;
/** Words and punctuation in one YAML document. Its syntax tree takes some hundreds of bytes for each. */
export const MAX_MARKS = 2_000_000;
/** What all the aliases of one input may add to it. */
export const MAX_ALIASED_VALUES = 250_000;
export const MAX_ALIASED_MIB = 16;

export const TOO_DEEP = `values are nested more than ${MAX_DEPTH} deep: flatten them`;

/** Throws the error for a problem at this offset of the text. */
export type Refuse = (offset: number, problem: string) => never;
