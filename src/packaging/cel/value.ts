import type { ASTNode } from "@marcbachmann/cel-js";
import type { Type } from "./types.ts";

/** What the estimate knows of an expression. */
export interface Value {
  readonly type: Type;
  readonly cost: number;
  /** Its size, where that follows from the expression. */
  readonly size?: number;
  /** A variable, then the steps to it. The server looks all but the first up in the schema, for a size. */
  readonly path?: readonly string[];
  /** The size to assume if the schema has none at the path. */
  readonly fallback?: number;
  /** The sizes of the keys and items of a list or map that the rule itself makes. */
  readonly entries?: { readonly key: number; readonly item: number };
  readonly literal?: unknown;
}

export type Scope = ReadonlyMap<string, Value>;

/** What a macro needs of the estimate. */
export interface Estimator {
  visit(node: ASTNode, scope: Scope): Value;
  sizeOf(value: Value): number;
}

/** A reason for the server to refuse to compile a rule. */
export class Mistake extends Error {}
