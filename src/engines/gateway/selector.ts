import type { Requirement } from "../../wire/selector.ts";
import { refusal } from "./request.ts";

const CLAUSE = /^(!?) ?([^ !=(),<>]+)(?: ?(==?|!=) ?([^ !=(),]*)| (in|notin) ?\(([^()]*)\))?$/;

/** The clauses of a `labelSelector` query parameter. */
export function parseSelector(text: string): Requirement[] {
  const plain = text.replace(/\s+/g, " ").trim();
  if (plain === "") return [];
  return plain.split(/,(?![^()]*\))/).map((clause) => {
    const [, not, key, sign, value = "", word, values = ""] = CLAUSE.exec(clause.trim()) ?? [];
    if (key === undefined || (not && (sign || word))) {
      const message = `${JSON.stringify(clause)} is not a label selector: use =, !=, in, notin or a key alone.`;
      throw refusal(400, "BadRequest", message);
    }
    if (sign) return { key, operator: sign === "!=" ? "NotIn" : "In", values: [value] };
    if (!word) return { key, operator: not ? "DoesNotExist" : "Exists" };
    return { key, operator: word === "in" ? "In" : "NotIn", values: values.split(",").map((v) => v.trim()) };
  });
}
