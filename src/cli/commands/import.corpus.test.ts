import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { readObjects } from "../../wire/yaml.ts";
import { ROOT, setpoint } from "../fixtures/cli.ts";
import { PLAIN_TSC, project, typeErrors } from "../import/fixtures/project.ts";

const CORPUS = resolve(ROOT, process.env.SETPOINT_CORPUS || "../shared/corpus");
const TO_JAVASCRIPT = [...PLAIN_TSC.filter((flag) => flag !== "--noEmit"), "--outDir", "built"];

test("every served version of every CRD imports, type-checks and loads", async () => {
  const [cwd, crds] = [project(), join(CORPUS, "crds")];
  expect(await setpoint(["import", crds, "--out", "kinds"], { cwd }).ended).toMatchObject({
    code: 0,
    stderr: "",
  });
  expect(typeErrors(cwd)).toBe("");
  expect(typeErrors(cwd, [...TO_JAVASCRIPT, "kinds/index.ts"])).toBe("");

  const served = readdirSync(crds)
    .flatMap((file) => readObjects(readFileSync(join(crds, file)), file))
    .flatMap(({ spec: { group, names, scope, versions } }) =>
      versions
        .filter((each) => each.served)
        .map(({ name }) => [`${group}/${name}`, names.kind, names.plural, scope === "Namespaced"].join()),
    );
  const list = `const kinds = new Set(Object.values(await import("./built/index.js")));
    for (const k of kinds) console.log([k.apiVersion, k.kind, k.plural, k.namespaced].join());`;
  const loaded = execFileSync(process.execPath, ["--input-type=module", "-e", list], {
    cwd,
    encoding: "utf8",
  });
  expect(loaded.trim().split("\n").sort()).toEqual(served.map(String).sort());
});

test("the CRDs of each bundle import into one folder, and type-check", async () => {
  const [cwd, bundles] = [project(), join(CORPUS, "bundles")];
  for (const name of readdirSync(bundles)) {
    const bundle = join(bundles, name, readdirSync(join(bundles, name))[0]);
    expect(await setpoint(["import", bundle, "--out", "kinds"], { cwd }).ended).toMatchObject({ code: 0 });
  }
  expect(typeErrors(cwd)).toBe("");
});
