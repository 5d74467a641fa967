import fc from "fast-check";
import { expect, test } from "vitest";
import { onRule, TRUSTED, verdictOn } from "../fixtures/translate.ts";
import { callsQuery } from "./templates.ts";

const ruleOf = (verdict) => verdict.fragment.ruleGroups[0].rules[0];
const alert = (expr) => ({ alert: "A", expr });

test.each([
  [alert("up =="), "InvalidExpression", "ends too soon"],
  [alert(""), "InvalidExpression", "expr"],
  [alert("sum(up))"), "InvalidExpression", "character 8"],
  [alert("nonsense(up)"), "InvalidExpression", "expr"],
  [alert('up{a="b\\"}'), "InvalidExpression", "expr"],
  [alert('"open'), "InvalidExpression", "not closed"],
  [alert('up{a=~"\\d"}'), "InvalidExpression", "wrong escape"],
  [alert('up{a=~"(?!b)"}'), "InvalidRegex", "rules[0].expr"],
  [alert("up+".repeat(20_000)), "TooLarge", "longer"],
  [{ expr: "up" }, "InvalidField", "either record or alert"],
  [{ record: "a b", expr: "up" }, "InvalidField", "record"],
  [{ record: "a", expr: "up", for: "1m" }, "InvalidField", "only for alerts"],
  [{ ...alert("up"), for: "soon" }, "InvalidField", "for"],
  [{ ...alert("up"), labels: { "a-b": "c" } }, "InvalidField", "labels"],
  [{ ...alert("up"), severity: "high" }, "UnsupportedField", "severity"],
])("rule %# is refused", (rule, reason, words) => {
  expect(onRule(rule, TRUSTED).problem).toEqual({
    refused: true,
    reason,
    message: expect.stringContaining(words),
  });
});

test("two groups cannot share a name", () => {
  expect(verdictOn("PrometheusRule", { groups: [{ name: "a" }, { name: "a" }] }).problem.message).toContain(
    "groups[1].name",
  );
});

test("a group's labels go to its rules, whose own win", () => {
  const verdict = onRule({ record: "a", expr: 1, labels: { b: "rule" } }, TRUSTED, {
    labels: { a: "group", b: "group" },
  });
  expect(ruleOf(verdict)).toEqual({ record: "a", expr: "1", labels: { a: "group", b: "rule" } });
});

test.each([
  ["up", "up{N}"],
  ["up{}", "up{N}"],
  ['{__name__=~".+"}', '{N,__name__=~".+"}'],
  [
    'sum by (job) (rate(a{b="}"}[5m])) / on (job) c offset 1h',
    'sum by (job) (rate(a{N,b="}"}[5m])) / on (job) c{N} offset 1h',
  ],
  ["up#\r or secret", "up{N}"],
  ["holt_winters(a[1h], 0.5, 0.5)", "holt_winters(a{N}[1h], 0.5, 0.5)"],
  ["sum + count", "sum{N} + count{N}"],
  ["vector(1) > -Inf", "vector(1) > -Inf"],
])("a tenant's %j sees only its namespace", (expr, scoped) => {
  const labels = { namespace: "shop" };
  expect(ruleOf(onRule(alert(expr)))).toEqual({
    ...alert(scoped.replaceAll("N", 'namespace="shop"')),
    labels,
  });
  expect(ruleOf(onRule(alert(expr), { home: "shop" }))).toEqual(alert(expr));
});

test("a tenant is told when it asks for another namespace", () => {
  expect(onRule(alert('up{namespace="other"}')).problem).toMatchObject({
    refused: false,
    message: expect.stringContaining("sees only"),
  });
  const relabelled = onRule({ ...alert("up"), labels: { namespace: "other" } });
  expect(ruleOf(relabelled).labels.namespace).toBe("shop");
  expect(relabelled.problem.message).toContain("replaced");
});

test("a tenant's templates cannot query", () => {
  const rule = { ...alert("up"), annotations: { a: '{{ query "secret" }}' } };
  expect(onRule(rule).problem.reason).toBe("NotAllowed");
  expect(onRule(rule, TRUSTED).problem).toBeUndefined();
});

test.each([
  ['{{ "a"|query }}', true],
  ['{{ $value }} {{with printf "}}" | query}}{{end}}', true],
  ["{{ print `}}` '\"' (query `a`) }}", true],
  ['{{/* " */}}{{query "a"}}', true],
  ["a slow query {{ $labels.query }} query", false],
  ['{{ $query := "query" }}{{/* query */}}', false],
])("%s calls query: %s", (template, calls) => {
  expect(callsQuery(template)).toBe(calls);
});

test("any text gets a verdict, however deep", () => {
  const pieces = fc.constantFrom(
    "up",
    "(",
    ")",
    "{",
    "}",
    '"',
    "'",
    "`",
    "\\",
    "#",
    "\n",
    "[5m]",
    "sum",
    " by ",
    "a=~",
    ",",
    "-",
    "@",
    "1",
  );
  const deep = [
    `${"(".repeat(16_000)}up${")".repeat(16_000)}`,
    `${"-".repeat(30_000)}up`,
    `${"a+".repeat(16_000)}a`,
    `${"a^".repeat(16_000)}a`,
  ];
  fc.assert(
    fc.property(
      fc.array(pieces).map((all) => all.join("")),
      (expr) => {
        const { fragment, problem } = onRule(alert(expr));
        expect(fragment === undefined).toBe(problem?.refused === true);
      },
    ),
    { seed: 1, numRuns: 500, examples: deep.map((each) => [each]) },
  );
});
