import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { bundleFiles, jsonLines, pkg } from "../../lifecycle/catalog/fixtures/catalogs.ts";
import { resolve } from "../../lifecycle/resolve/resolve.ts";
import { builtinCatalog } from "../catalog/builtin.ts";
import { bundleFor } from "../catalog/gather.ts";
import { folderWith, noteOperator, setpoint, write } from "../fixtures/cli.ts";
import { shippedOperators } from "../load/shipped.ts";

const version = (name: string, number: string, options = {}) =>
  bundleFiles(name, number, { folder: `bundles/${name}/${number}`, ...options });

it("builds a catalog from a folder of bundles, which validates and can be searched", async () => {
  const cwd = folderWith({
    ...version("shop", "1.9.0"),
    ...version("shop", "1.10.0"),
    ...version("shop", "2.0.0", { channels: "stable,fast", spec: { replaces: "shop.v1.10.0" } }),
    ...version("db", "1.0.0", { spec: { keywords: ["for \u001b[2Jshops"] } }),
  });
  const run = (...args: string[]) => setpoint(args, { cwd }).ended;
  expect(await run("catalog", "build", "bundles")).toEqual({
    code: 0,
    stdout: "catalog\n",
    stderr:
      "warning: shop.v1.10.0 names no bundle that it replaces, so it follows shop.v1.9.0.\nWrote 2 packages with 4 bundles.\n",
  });
  const entries = [{ reference: { schema: "olm.bundle", name: "shop.v1.9.0" }, message: "Slow." }];
  write(cwd, {
    "catalog/deprecations.json": JSON.stringify({ schema: "olm.deprecations", package: "shop", entries }),
  });
  const [valid, found, versions] = await Promise.all([
    run("catalog", "validate", "catalog"),
    run("search", "SHOP", "--catalog", "catalog"),
    run("search", "runs shop", "for", "--catalog", "catalog", "-o", "json"),
  ]);
  expect(valid).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Valid: 2 packages with 4 bundles, sha256:\w{64}\n$/),
  });
  expect(found.stdout).toBe(
    `PACKAGE   VERSION   CHANNEL   CATALOG   DESCRIPTION
shop      2.0.0     stable    catalog   Runs shop for you
db        1.0.0     stable    catalog   Runs db for you
`,
  );
  expect(JSON.parse(versions.stdout).packages.find(({ name }) => name === "shop").channels).toMatchObject([
    {
      name: "stable",
      versions: [{ version: "2.0.0" }, { version: "1.10.0" }, { version: "1.9.0", deprecated: "Slow." }],
    },
    { name: "fast", versions: [{ version: "2.0.0" }, { version: "1.10.0" }] },
  ]);

  rmSync(join(cwd, "bundles/db"), { recursive: true });
  expect(await run("catalog", "build", "bundles", "--format", "yaml")).toMatchObject({ code: 0 });
  const left = ["db", "shop/catalog.json", "shop/catalog.yaml", "deprecations.json"].filter((file) =>
    existsSync(join(cwd, "catalog", file)),
  );
  expect(left).toEqual(["shop/catalog.yaml", "deprecations.json"]);
  expect(readFileSync(join(cwd, "catalog/shop/catalog.yaml"), "utf8")).toContain("olm.bundle.object");
});

it("writes and pushes nothing of a catalog with a fault, and names each", async () => {
  const cwd = folderWith({
    ...version("loop", "1.0.0", { spec: { replaces: "loop.v2.0.0" } }),
    ...version("loop", "2.0.0", { spec: { replaces: "loop.v1.0.0" } }),
    "all.json": jsonLines([
      pkg("good", { "1.0.0": {} }),
      pkg("rule", { "1.0.0": { requires: [{ cel: "a b" }] } }),
      pkg("loop", { "1.0.0": { replaces: "1.0.0" } }),
    ]),
  });
  const run = (...args: string[]) => setpoint(args, { cwd }).ended;
  const [built, checked, pushed, searched] = await Promise.all([
    run("catalog", "build", "bundles"),
    run("catalog", "validate", "all.json", "-o", "json"),
    run("catalog", "push", "all.json", "registry.invalid/catalog"),
    run("search", "--catalog", "all.json"),
  ]);
  expect(built).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/^loop: .* has a cycle.*\nerror: Nothing was written/),
  });
  expect(existsSync(join(cwd, "catalog"))).toBe(false);
  expect([checked.code, JSON.parse(checked.stdout).problems]).toEqual([
    1,
    [
      { package: "loop", message: expect.stringContaining("has a cycle") },
      { package: "rule", message: expect.stringContaining("has a CEL rule that is not valid") },
    ],
  ]);
  expect(pushed).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("Nothing was pushed, since the catalog has 2 problems"),
  });
  expect(searched).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("good"),
    stderr: expect.stringContaining("leaves out loop"),
  });
});

it("lists every shipped operator with no cluster", async () => {
  const { code, stdout, stderr } = await setpoint(["search", "-o", "json"]).ended;
  expect([code, stderr]).toEqual([
    0,
    "No cluster is configured, so only the built-in catalog is searched.\n",
  ]);
  const { packages } = JSON.parse(stdout);
  expect(packages).toHaveLength(shippedOperators().size);
  expect(packages).toContainEqual(expect.objectContaining({ name: "etcd-operator", catalog: "builtin" }));
});

it("makes a built-in bundle for the image that is delivered, and any earlier version upgrades to it", async () => {
  const folder = folderWith({ "notes/operator.ts": noteOperator("example.com"), "broken/operator.ts": "}" });
  const catalog = await builtinCatalog(["notes", "broken"].map((name) => join(folder, name, "operator.ts")));
  expect(catalog.problems).toHaveLength(1);
  const current = { package: "notes", name: "notes.v0.0.1", version: "0.0.1", provides: [], requires: [] };
  const [choice] = resolve({ package: "notes", current }, { catalogs: [catalog] }).path;
  const { bundle } = await bundleFor(choice, (_, { name }) => `setpoint.local/${name}:1`);
  expect(bundle.csv.spec.install.spec.deployments[0].spec.template.spec.containers[0].image).toBe(
    "setpoint.local/notes:1",
  );
});
