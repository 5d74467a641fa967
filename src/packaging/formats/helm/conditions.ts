/** The template expressions that hold in one case. All others that were asked about do not. */
export type Facts = ReadonlySet<string>;

/** Every combination of the expressions. */
export function combinations(expressions: readonly string[]): Facts[] {
  return expressions.reduce<Facts[]>(
    (sets, expression) => sets.flatMap((set) => [set, new Set([...set, expression])]),
    [new Set()],
  );
}

type Literal = readonly [expression: string, holds: boolean];

/** A short template expression that is true in the cases `wanted`, and false in the `others`. */
export function conditionFor(wanted: readonly Facts[], others: readonly Facts[]): string {
  const expressions = [...new Set([...wanted, ...others].flatMap((facts) => [...facts]))];
  const matches = (term: readonly Literal[], facts: Facts): boolean =>
    term.every(([expression, holds]) => facts.has(expression) === holds);
  const terms: Literal[][] = [];
  for (const facts of wanted) {
    if (terms.some((term) => matches(term, facts))) continue;
    let term = expressions.map((expression): Literal => [expression, facts.has(expression)]);
    // Denials go first, since what is left then reads better.
    for (const literal of term.toSorted((a, b) => Number(a[1]) - Number(b[1]))) {
      const shorter = term.filter((other) => other !== literal);
      if (!others.some((other) => matches(shorter, other))) term = shorter;
    }
    terms.push(term);
  }
  const spelled = ([expression, holds]: Literal): string =>
    holds ? expression : `not ${operand(expression)}`;
  return joined(
    "or",
    terms.map((term) => joined("and", term.map(spelled))),
  );
}

function joined(operator: string, parts: readonly string[]): string {
  return parts.length > 1 ? `${operator} ${parts.map(operand).join(" ")}` : parts.join("");
}

function operand(expression: string): string {
  return expression.includes(" ") ? `(${expression})` : expression;
}
