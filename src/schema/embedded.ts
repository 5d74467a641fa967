import { EMBEDDED } from "../kinds/generated/embedded.ts";
import { INT_OR_STRING, type Node } from "./node.ts";

export const QUANTITY = /^[+-]?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d+)?$/;
export const QUANTITY_NODE: Node = { [INT_OR_STRING]: true, pattern: QUANTITY.source };

/** The structural schema of a built-in type, such as "PodTemplateSpec". */
export function expandEmbedded(name: string): Node {
  if (name === "Quantity") return QUANTITY_NODE;
  const text = EMBEDDED[name];
  if (text === undefined) throw new Error(`No schema was generated for ${name}.`);
  return JSON.parse(text, (_, value: { $ref?: string }) => {
    if (!value.$ref) return value;
    const { $ref, ...own } = value;
    return { ...expandEmbedded($ref), ...own };
  });
}
