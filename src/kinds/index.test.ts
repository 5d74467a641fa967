import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { expect, test } from "vitest";

async function bundled(contents: string) {
  const resolveDir = fileURLToPath(new URL(".", import.meta.url));
  const { outputFiles } = await build({
    stdin: { contents, resolveDir },
    bundle: true,
    format: "esm",
    platform: "node",
    write: false,
  });
  return outputFiles[0].text;
}

test("a bundle holds only the kinds that it imports", async () => {
  const text = await bundled('export { Deployment } from "./index.ts";');
  expect(text.match(/plural: "\w+"/g)).toEqual(['plural: "deployments"']);
});

test("a bundled resource still has the schema of an embedded type", async () => {
  const text = await bundled(`
    import { z } from "zod";
    import { field, resource } from "../schema/index.ts";
    const spec = z.object({ template: field.podTemplate() });
    export default resource({ group: "a.b", version: "v1", kind: "A", spec }).definition.crd();`);
  const { default: crd } = await import(
    `data:text/javascript;base64,${Buffer.from(text).toString("base64")}`
  );
  const { template } = crd.spec.versions[0].schema.openAPIV3Schema.properties.spec.properties;
  expect(template.properties.spec.properties.containers.items.required).toEqual(["name"]);
});
