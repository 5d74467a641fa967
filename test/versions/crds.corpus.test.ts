import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { ROOT } from "../../src/cli/fixtures/cli.ts";
import { kind } from "../../src/index.ts";
import { RuleChecker, ruleProblemsOf } from "../../src/packaging/cel/check.ts";
import { refusalsOf } from "../../src/packaging/cel/fixtures/server.ts";
import { breakingChanges } from "../../src/packaging/compatibility/compare.ts";
import { checkedCrd } from "../../src/packaging/compatibility/read.ts";
import type { AnyCrd, OpenApi } from "../../src/schema/openapi.ts";
import { objectsOf } from "../../src/testing/generate/objects.ts";
import { type TestCluster, testCluster } from "../../src/testing/index.ts";
import { messageOf } from "../../src/wire/errors.ts";
import { parseJson, stringifyJson } from "../../src/wire/json.ts";
import { readObjects } from "../../src/wire/yaml.ts";

const FOLDER = resolve(ROOT, process.env.SETPOINT_CORPUS || "../shared/corpus", "crds");
const crds = readdirSync(FOLDER).flatMap((file) =>
  readObjects(readFileSync(join(FOLDER, file)), file).map((crd) => checkedCrd(crd, file)),
);

let cluster: TestCluster;
beforeAll(async () => {
  cluster = await testCluster();
});
afterAll(() => cluster.stop());

/** A copy without these keywords. A field of the same name is an object, and stays. */
function without<T>(value: T, ...keywords: string[]): T {
  return parseJson(
    stringifyJson(value).replace(new RegExp(`"(${keywords.join("|")})":(?!\\{)`, "g"), '"x-gone":'),
  ) as T;
}

describe.each(crds.map((crd): [string, AnyCrd] => [`${crd.spec.names.plural}.${crd.spec.group}`, crd]))(
  "%s",
  (_, crd) => {
    const version = crd.spec.versions.find(({ storage }) => storage)!;
    const schema = version.schema?.openAPIV3Schema as OpenApi;

    test("has its rules judged, and none refused", () => {
      expect(ruleProblemsOf([crd])).toEqual([]);
      const rules = stringifyJson(schema).match(/"(rule|messageExpression)":"/g)?.length ?? 0;
      expect(new RuleChecker().examine(schema).priced).toHaveLength(rules);
    });

    test("gets the server's verdict once its bounds are taken away", async () => {
      const unbounded = without(schema, "maxItems", "maxLength", "maxProperties");
      const refused = (await refusalsOf(cluster.client, unbounded)).filter(({ message }) =>
        /estimated (rule|messageExpression) cost exceeds budget/.test(message),
      );
      const reported = new RuleChecker()
        .problemsOf(unbounded)
        .filter(({ message }) => !message.includes("together"));
      expect(reported).toHaveLength(refused.length);
    });

    test("breaks nothing by loosening, and something by tightening", () => {
      const loose = without(
        crd,
        "maxItems",
        "maxLength",
        "minimum",
        "pattern",
        "x-kubernetes-validations",
        "description",
      );
      expect(breakingChanges([crd], [loose])).toEqual([]);
      const differs = stringifyJson(loose) !== stringifyJson(without(crd, "description"));
      expect(breakingChanges([loose], [crd]).length > 0).toBe(differs);
    });

    test("accepts most of the objects that are generated for it", async () => {
      const { names, scope } = crd.spec;
      const group = `${crd.spec.group.replaceAll(".", "-")}.generated.test`;
      const copy = {
        spec: {
          group,
          scope,
          names: { kind: names.kind, plural: names.plural },
          versions: [{ ...version, served: true }],
        },
      };
      const metadata = { name: `${names.plural}.${group}` };
      await cluster.install({
        apiVersion: "apiextensions.k8s.io/v1",
        kind: "CustomResourceDefinition",
        metadata,
        ...copy,
      });
      const { client } = await cluster.namespace();
      const served = kind({
        ...copy.spec.names,
        apiVersion: `${group}/${version.name}`,
        namespaced: scope === "Namespaced",
      });
      const refusals: string[] = [];
      for (const object of fc.sample(objectsOf(copy, version.name).objects, { seed: 1, numRuns: 40 }))
        await client
          .create(served, object as never, { dryRun: true })
          .catch((error) => refusals.push(messageOf(error)));
      expect(refusals.slice(10)).toEqual([]);
    });
  },
);
