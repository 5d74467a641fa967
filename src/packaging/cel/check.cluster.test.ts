import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { OpenApi } from "../../schema/openapi.ts";
import { RULE_BUDGET } from "../../schema/rules.ts";
import { referenceCluster } from "../../testing/fixtures/reference.ts";
import { type TestCluster } from "../../testing/index.ts";
import { RuleChecker } from "./check.ts";
import { BROKEN, EXACT, LENIENT, SUBJECT } from "./fixtures/rules.ts";
import { refusalsOf, verdictsOn } from "./fixtures/server.ts";

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await referenceCluster();
});
afterAll(() => cluster.stop());

const checker = new RuleChecker();
const ruled = (rule: string, schema = SUBJECT, more = {}): OpenApi => ({
  ...schema,
  "x-kubernetes-validations": [{ rule, ...more }],
});
const repeated = (items: OpenApi, maxItems?: number): OpenApi => ({ type: "array", maxItems, items });
const root = (spec: OpenApi): OpenApi => ({ type: "object", properties: { spec } });

/** The server's verdicts on each rule, repeated as often as our price allows, and once more. */
async function atTheEdge(rules: readonly string[]) {
  const ours = rules.map((rule) => checker.examine(root(ruled(rule))));
  const most = ours.map(({ priced: [one] }) => (one?.cost ? Math.floor(RULE_BUDGET / one.cost) : undefined));
  const verdicts = (extra: number) =>
    verdictsOn(
      cluster.client,
      rules.map((rule, at) => repeated(ruled(rule), (most[at] ?? 1) + extra)),
    );
  const [within, beyond] = [await verdicts(0), await verdicts(1)];
  return rules.map((rule, at) => ({
    rule,
    problem: ours[at]?.problems[0]?.message,
    cost: ours[at]?.priced[0]?.cost,
    within: within[at],
    beyond: beyond[at],
  }));
}

const isFalseAlarm = ({ problem, cost, within, beyond }: Awaited<ReturnType<typeof atTheEdge>>[number]) =>
  problem ? within === "" || within === "cost" : Boolean(cost) && beyond === "";

test("rules are priced to the unit as the server prices them", async () => {
  const results = await atTheEdge(EXACT);
  expect(
    results.filter(({ problem, within, beyond }) => problem || within !== "" || beyond !== "cost"),
  ).toEqual([]);
});

test("unusual rules are never refused, nor priced above the server's price", async () => {
  const results = await atTheEdge(LENIENT);
  expect(results.filter((each) => isFalseAlarm(each) || !["", "cost"].includes(each.within ?? ""))).toEqual(
    [],
  );
});

test("rules that the server cannot compile are reported", async () => {
  const results = await atTheEdge(BROKEN);
  expect(results.filter((each) => !each.problem || isFalseAlarm(each))).toEqual([]);
});

test("no rule made by splicing and damaging others is refused unless the server refuses it", async () => {
  const tokens = [...EXACT, ...LENIENT].map(
    (rule) => rule.match(/self\.\??\w+|'[^']*'|\w+|[=!<>]=|&&|\|\||\S/g) ?? [],
  );
  const operands = tokens.flat().filter((token) => /^(self\.|'|\d)/.test(token));
  const mutant = fc
    .tuple(
      fc.constantFrom(...tokens),
      fc.nat(),
      fc.constantFrom(...operands),
      fc.constantFrom(...tokens.flat()),
      fc.nat(3),
    )
    .map(([rule, at, operand, token, how]) => {
      const places = rule.flatMap((each, index) => (how === 0 || operands.includes(each) ? index : []));
      return rule.with(places[at % places.length] ?? 0, how === 0 ? token : operand).join(" ");
    });
  const rules = fc.sample(mutant, { seed: 1, numRuns: 900, unbiased: true });
  const results = [];
  for (let at = 0; at < rules.length; at += 150)
    results.push(...(await atTheEdge(rules.slice(at, at + 150))));
  expect(results.filter(isFalseAlarm)).toEqual([]);
  const refused = results.filter(({ within }) => within !== "");
  expect(results.length - refused.length).toBeGreaterThan(150);
  expect(refused.filter(({ problem }) => problem).length / refused.length).toBeGreaterThan(0.9);
});

const text: OpenApi = { type: "string" };
const costly = ruled("self.all(x, x.contains('abc'))", repeated({ type: "string", maxLength: 2000 }, 10_000));

test.each<[string, OpenApi, boolean]>([
  ["a rule below an unbounded list", root(repeated(ruled("self.matches('^a+$')", text))), false],
  ["a cheap rule below an unbounded list", root(repeated(ruled("self.n > 0"))), true],
  ["a name at the root", ruled("self.metadata.name.size() < 9 && self.kind != ''", root(text)), true],
  ["labels at the root", ruled("has(self.metadata.labels)", root(text)), false],
  ["oldSelf in a list with no keys", root(repeated(ruled("self.n == oldSelf.n"), 2)), false],
  ["an optional oldSelf", root(ruled("oldSelf.?n.orValue(0) < 1", SUBJECT, { optionalOldSelf: true })), true],
  [
    "an optional oldSelf taken as it is",
    root(ruled("oldSelf == self", SUBJECT, { optionalOldSelf: true })),
    false,
  ],
  ["a fieldPath", root(ruled("self.b", SUBJECT, { fieldPath: ".labels.a" })), true],
  ["a wrong fieldPath", root(ruled("self.b", SUBJECT, { fieldPath: ".one.z" })), false],
  ["a message that is no text", root(ruled("self.b", SUBJECT, { messageExpression: "self.n" })), false],
  [
    "a message of no known size",
    root(ruled("self.b", SUBJECT, { messageExpression: "'n' + string(self.n)" })),
    false,
  ],
  [
    "a message in a long list",
    root(repeated(ruled("self.b", SUBJECT, { messageExpression: "self.long + 'a'" }), 999)),
    true,
  ],
  ...[12, 13].map((count): [string, OpenApi, boolean] => [
    `${count} costly rules together`,
    {
      type: "object",
      properties: Object.fromEntries(Array.from({ length: count }, (_, at) => [`f${at}`, costly])),
    },
    count === 12,
  ]),
])("%s gets the server's verdict", async (_, schema, accepted) => {
  expect((await refusalsOf(cluster.client, schema)).length === 0).toBe(accepted);
  expect(checker.problemsOf(schema).length === 0).toBe(accepted);
});

test("the bound that is advised is the largest that the server accepts", async () => {
  const schema = (most?: number) =>
    root(
      ruled("self.all(a, self.exists_one(b, a == b))", repeated({ type: "string", maxLength: most }, most)),
    );
  const [problem] = checker.problemsOf(schema());
  expect(problem?.fields).toEqual(["spec", "spec[*]"]);
  const most = Number(/(\d+) each would fit/.exec(problem?.message ?? "")?.[1]);
  expect(await refusalsOf(cluster.client, schema(most))).toEqual([]);
  expect(await refusalsOf(cluster.client, schema(most + 1))).not.toEqual([]);
});
