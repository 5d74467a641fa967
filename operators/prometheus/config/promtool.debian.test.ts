import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { expression, object, regex } from "../fixtures/arbitrary.ts";
import { SOURCES } from "../fixtures/identities.ts";
import { monitoringPrograms } from "../fixtures/programs.ts";
import { complaintsAbout, runWith } from "../fixtures/promtool.ts";
import { onEndpoint, onRule, TRUSTED, verdictOn } from "../fixtures/translate.ts";

const PROMTOOLS = {
  "2.42.0": (await monitoringPrograms("bookworm")).path("promtool"),
  "2.53.3": (await monitoringPrograms("trixie")).path("promtool"),
};
const seed = 1;

describe.each(Object.entries(PROMTOOLS))("promtool %s", (version, promtool) => {
  // Debian builds its 2.42 without Kubernetes discovery, so that one cannot judge this part.
  const known = (job) => (version === "2.42.0" ? { ...job, kubernetes_sd_configs: undefined } : job);
  const judge = (fragments) =>
    complaintsAbout(
      promtool,
      fragments.map((each) => ({ ...each, scrapeConfigs: each.scrapeConfigs.map(known) })),
    );

  test("passes whatever is accepted", async () => {
    const tenancies = [
      TRUSTED.tenancy,
      { tokenUrls: ["http://127.0.0.1:1/token"], limits: { sampleLimit: 9, bodySizeLimit: "1KB" } },
    ];
    const verdicts = fc
      .sample(object, { seed, numRuns: 900 })
      // A lone carriage return in a comment is left to the server, unless it is a tenant's.
      .map(([kind, spec], at) =>
        verdictOn(kind, spec, {
          version,
          name: `n${at}`,
          sources: SOURCES,
          tenancy: tenancies[JSON.stringify(spec).includes("#\\r") ? 1 : at % 2],
        }),
      );
    const fragments = verdicts.flatMap(({ fragment }) => fragment ?? []);
    for (const kind of ["ServiceMonitor", "PodMonitor", "PrometheusRule"])
      expect(fragments.filter(({ id }) => id.startsWith(kind)).length).toBeGreaterThan(75);
    expect(await judge(fragments)).toBe("");
  });

  test("compiles the regular expressions that are accepted", async () => {
    const fragments = fc
      .sample(regex, { seed, numRuns: 2000 })
      .flatMap(
        (regex, at) =>
          onEndpoint({ relabelings: [{ action: "keep", regex }] }, { version, name: `n${at}` }).fragment ??
          [],
      );
    expect(fragments.length).toBeGreaterThan(200);
    expect(await judge(fragments)).toBe("");
  });

  test("would notice a fault", async () => {
    expect(await complaintsAbout(promtool, [onRule({ alert: "A", expr: "rate(up)" }).fragment])).toContain(
      "range vector",
    );
  });
});

test("a tenant's rule gives what it would if no other namespace had series", async () => {
  const series = (namespace, scale) =>
    ["a", "b"].flatMap((name) =>
      [1, 2].map((x) => ({
        series: `${name}{namespace="${namespace}",x="${x}",of="${name}"}`,
        values: `${scale * x}+${scale}x5`,
      })),
    );
  const expressions = fc
    .sample(expression, { seed, numRuns: 100 })
    .map((expr) => `sum(${expr}\n) or vector(-1)`);
  const scoped = expressions.map(
    (expr) => onRule({ record: "r", expr }).fragment.ruleGroups[0].rules[0].expr,
  );
  // Each is expected to give nothing, so that promtool prints what it does give.
  const results = async (all, input_series) => {
    const tests = [
      { interval: "1m", input_series, promql_expr_test: all.map((expr) => ({ expr, eval_time: "5m" })) },
    ];
    const { stdout, stderr } = await runWith(PROMTOOLS["2.53.3"], ["test", "rules", "tests.yaml"], {
      "tests.yaml": { tests },
    });
    return (stdout + stderr).match(/got: .*/g);
  };
  const both = [...series("shop", 1), ...series("other", 1000)];
  const plain = expressions.map((expr) => expr.replace(/#\r.*/g, ""));
  const [alone, confined, unconfined] = await Promise.all([
    results(plain, series("shop", 1)),
    results(scoped, both),
    results(plain, both),
  ]);
  expect(alone).toHaveLength(100);
  expect(confined).toEqual(alone);
  expect(unconfined).not.toEqual(alone);
});
