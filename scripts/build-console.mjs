// Bundles the console's page, so that its users install none of what it is built from.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

await build({
  absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
  entryPoints: ["src/console/page/page.tsx", "src/console/page/page.css"],
  outdir: "dist/console",
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  banner: { js: "/* Includes Preact: MIT License, copyright Jason Miller. */" },
});
