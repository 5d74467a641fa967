import type { ASTNode } from "@marcbachmann/cel-js";
import { type CelRule, LIST_TYPE, RULES } from "../../schema/node.ts";
import { type AnyCrd, type OpenApi, propertyOf, valuesOf } from "../../schema/openapi.ts";
import { REQUEST_BYTES, RULE_BUDGET } from "../../schema/rules.ts";
import { oneLine } from "../../wire/text.ts";
import { adviceFor, type Pricing } from "./advice.ts";
import { Estimate, Unjudged } from "./estimate.ts";
import { type Bound, below, type Field, fieldOf } from "./fields.ts";
import { functions } from "./functions.ts";
import { parser } from "./syntax.ts";
import { nameOf } from "./types.ts";
import { Mistake } from "./value.ts";

/** A reason for which the API server would refuse a CRD. */
export interface RuleProblem {
  readonly crd: string;
  readonly version: string;
  /** Where the rule is; empty for the whole object. */
  readonly path: string;
  /** The fields that need a bound, if the problem is one of cost. */
  readonly fields: readonly string[];
  readonly message: string;
}

type Problem = Omit<RuleProblem, "crd" | "version">;

/** A schema with rules, and the lists and maps around it. */
interface Site {
  readonly schema: OpenApi;
  readonly path: string;
  readonly around: readonly Bound[];
  /** Whether the server can pair a value here with its former self. */
  readonly paired: boolean;
}

/** A rule or message expression that compiles. */
export interface Priced {
  readonly path: string;
  readonly subject: string;
  readonly cost: number;
  readonly price: Pricing;
  readonly bounds: readonly Bound[];
}

const SCHEMA_BUDGET = 100_000_000;

function* sitesIn(site: Site): Generator<Site> {
  const { schema, path, around, paired } = site;
  if (schema[RULES]?.length) yield site;
  for (const [key, property] of Object.entries(schema.properties ?? {}))
    yield* sitesIn({ ...site, schema: property, path: below(path, key) });
  const inner = schema.items ?? valuesOf(schema);
  const keyword = schema.items ? "maxItems" : "maxProperties";
  if (!inner) return;
  yield* sitesIn({
    schema: inner,
    path: `${path}[*]`,
    around: [...around, { path, keyword, stated: schema[keyword] }],
    paired: paired && (!schema.items || schema[LIST_TYPE] === "map"),
  });
}

/** How often a rule can run for one object. */
function runsOf({ around }: Site, self: Field, supposed: ReadonlyMap<string, number>): number {
  const runs = around.reduce(
    (product, { path, stated }) => product * (supposed.get(path) ?? stated ?? Number.NaN),
    1,
  );
  return Number.isNaN(runs) ? Math.floor(REQUEST_BYTES / (self.least + 1)) : runs;
}

function checkFieldPath(schema: OpenApi, { fieldPath = "" }: CelRule): void {
  if (!/^(\.[\w-]+)+$/.test(fieldPath)) return;
  let node: OpenApi | undefined = schema;
  for (const key of fieldPath.slice(1).split(".")) {
    if (node.additionalProperties) return;
    node = propertyOf(node, key);
    if (!node) throw new Mistake(`its fieldPath, ${fieldPath}, names no field`);
  }
}

/** Compiles and prices the rules of schemas. */
export class RuleChecker {
  readonly #parse = parser();
  readonly #functions = functions();

  /** What is wrong with each rule apart from its cost, and the price of each that could be judged. */
  examine(schema: OpenApi): { problems: Problem[]; priced: Priced[] } {
    const problems: Problem[] = [];
    const priced: Priced[] = [];
    for (const site of sitesIn({ schema, path: "", around: [], paired: true })) {
      const self = fieldOf(site.schema, site.path);
      const parts = (site.schema[RULES] ?? []).flatMap((rule) =>
        (["rule", "messageExpression"] as const).flatMap((part) => (rule[part] ? { rule, part } : [])),
      );
      for (const { rule, part } of parts) {
        const subject = `the ${part} ${JSON.stringify(oneLine(rule[part] ?? "", 100))}`;
        try {
          priced.push({ path: site.path, subject, ...this.#priced(site, self, rule, part) });
        } catch (error) {
          if (error instanceof Unjudged) continue;
          if (!(error instanceof Mistake)) throw error;
          problems.push({
            path: site.path,
            fields: [],
            message: `${subject} does not compile: ${error.message}`,
          });
        }
      }
    }
    return { problems, priced };
  }

  #priced(
    site: Site,
    self: Field | undefined,
    rule: CelRule,
    part: "rule" | "messageExpression",
  ): Omit<Priced, "path" | "subject"> {
    if (!self) throw new Mistake("CEL cannot see a value of no fixed type");
    const tree: ASTNode | undefined = this.#parse(rule[part] ?? "");
    if (!tree) throw new Unjudged();
    const optional = rule.optionalOldSelf === true;
    const estimate = new Estimate(self, this.#functions, new Map());
    const { type, cost } = estimate.of(tree, optional);
    const wanted = part === "rule" ? "bool" : "string";
    if (type.name !== wanted) throw new Mistake(`it gives ${nameOf(type)}, not ${wanted}`);
    if (part === "rule") {
      if (estimate.usesOldSelf && !site.paired)
        throw new Mistake("it reads oldSelf, but the list around it has no keys: use field.listMap()");
      if (optional && !estimate.usesOldSelf)
        throw new Mistake("it has optionalOldSelf, but does not read oldSelf");
      checkFieldPath(site.schema, rule);
    }
    // A message is made at most once, however many values break the rule.
    const runs = (supposed: ReadonlyMap<string, number>): number =>
      part === "rule" ? runsOf(site, self, supposed) : 1;
    return {
      cost: cost * runs(new Map()),
      price: (supposed) =>
        new Estimate(self, this.#functions, supposed).of(tree, optional).cost * runs(supposed),
      bounds: [...site.around, ...estimate.consulted.values()].sort((a, b) => (a.path < b.path ? -1 : 1)),
    };
  }

  problemsOf(schema: OpenApi): Problem[] {
    const { problems, priced } = this.examine(schema);
    const costly = priced.filter(({ cost }) => cost > RULE_BUDGET);
    for (const each of costly) problems.push(overBudget(each, RULE_BUDGET, `${each.subject} costs`));
    const cost = priced.reduce((sum, each) => sum + each.cost, 0);
    if (costly.length > 0 || cost <= SCHEMA_BUDGET) return problems;
    const dear = priced.filter((each) => each.cost > cost / 100);
    const price: Pricing = (supposed) =>
      dear.reduce((sum, each) => sum - each.cost + each.price(supposed), cost);
    const bounds = [
      ...new Map(dear.flatMap((each) => each.bounds).map((bound) => [bound.path, bound])).values(),
    ];
    return [
      ...problems,
      overBudget({ path: "", cost, price, bounds }, SCHEMA_BUDGET, "the rules together cost"),
    ];
  }
}

function overBudget(
  { path, cost, price, bounds }: Omit<Priced, "subject">,
  budget: number,
  start: string,
): Problem {
  const { fields, advice } = adviceFor(bounds, price, budget);
  const times = cost > budget * 100 ? "over 100" : String(Math.ceil((cost / budget) * 10) / 10);
  return { path, fields, message: `${start} ${times} times what the server allows: ${advice}` };
}

/** The CEL rules for which the API server would refuse these CRDs. It needs no cluster. */
export function ruleProblemsOf(crds: readonly AnyCrd[]): RuleProblem[] {
  const checker = new RuleChecker();
  return crds.flatMap(({ spec: { group, names, versions } }) =>
    versions.flatMap(({ name, schema }) =>
      checker
        .problemsOf(schema?.openAPIV3Schema ?? {})
        .map((problem) => ({ crd: `${names.plural}.${group}`, version: name, ...problem })),
    ),
  );
}
