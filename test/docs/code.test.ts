import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../../src/cli/fixtures/cli.ts";

const CONTEXT = join(import.meta.dirname, "fixtures/context.js");
/** An excerpt may use what these export without importing it. The first to have a name wins. */
const IN_SCOPE = [CONTEXT, "setpoint", "setpoint/kinds", "setpoint/testing", "setpoint/stateful"];

async function globals() {
  const lines = new Map<string, string>();
  for (const module of IN_SCOPE) {
    const names =
      module === CONTEXT
        ? readFileSync(CONTEXT.replace(/js$/, "ts"), "utf8").match(
            /(?<=^export (declare )?(const|function) )\w+/gm,
          )
        : Object.keys(await import(module));
    for (const name of names.filter((each) => !lines.has(each) && !(each in globalThis)))
      lines.set(name, `declare const ${name}: typeof import("${module}").${name};`);
  }
  return [...lines.values()].join("\n");
}

test("the manual's code compiles, and a mistake in it would not", async () => {
  // In the project, so that its packages resolve.
  mkdirSync(join(ROOT, "node_modules/.cache"), { recursive: true });
  const folder = mkdtempSync(join(ROOT, "node_modules/.cache/docs-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const files = {
    "globals.d.ts": await globals(),
    "operator.ts": `export * from "${CONTEXT}"; export default widgets;`,
    "kinds/index.ts": `export * from "${CONTEXT}";`,
    "mistake.ts": "await ctx.apply(ConfigMap, { metadata: { name }, date: {} }); export {};",
  };
  for (const page of readdirSync(join(ROOT, "docs")).filter((name) => name.endsWith(".md"))) {
    const text = readFileSync(join(ROOT, "docs", page), "utf8");
    for (const { 1: code, index } of text.matchAll(/^```ts\n([^]*?)^```/gm)) {
      const whole = /^return /m.test(code) ? `async () => { ${code} };` : code;
      files[`${page}-${text.slice(0, index).split("\n").length}.ts`] = `${whole}\nexport {};`;
    }
  }
  expect(Object.keys(files).length).toBeGreaterThan(25);
  const config = { extends: join(ROOT, "tsconfig.json"), include: [], files: Object.keys(files) };
  mkdirSync(join(folder, "kinds"));
  writeFileSync(join(folder, "package.json"), '{ "type": "module" }');
  for (const [name, text] of Object.entries({ ...files, "tsconfig.json": JSON.stringify(config) }))
    writeFileSync(join(folder, name), text);

  const { stdout } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), ["--pretty", "false"], {
    cwd: folder,
    encoding: "utf8",
  });
  expect(stdout.split(/^(?=\S)/m)).toEqual([expect.stringMatching(/^mistake\.ts.*'date'/s)]);
});
