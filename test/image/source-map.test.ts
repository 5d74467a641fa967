import { SourceMap } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { expect, it } from "vitest";
import { ROOT } from "../../src/cli/fixtures/cli.ts";
import { thinned } from "../../src/packaging/image/source-map.ts";

it("keeps every position of the author's files, and every line of the packages", async () => {
  const { outputFiles } = await build({
    entryPoints: [join(ROOT, "src/wire/yaml.ts")],
    outfile: "out.js",
    platform: "node",
    bundle: true,
    minify: true,
    lineLimit: 160,
    sourcemap: true,
    write: false,
  });
  const [full, code] = [JSON.parse(outputFiles[0]!.text), outputFiles[1]!.text];
  const exact = (source: string) => !source.includes("node_modules");
  const thin = thinned(full, exact);
  const [before, after] = [full, thin].map((map) => {
    const reader = new SourceMap(map);
    return code.split("\n").flatMap((text, line) =>
      Array.from(text, (_, column) => {
        const entry = reader.findEntry(line, column) as { originalSource?: string; originalLine?: number };
        return exact(entry.originalSource ?? "")
          ? JSON.stringify(entry)
          : `${entry.originalSource}:${entry.originalLine}`;
      }),
    );
  });
  expect(before!.filter((place, at) => place !== after![at]).slice(0, 3)).toEqual([]);
  expect(thin.mappings.length).toBeLessThan(full.mappings.length / 2);
});
