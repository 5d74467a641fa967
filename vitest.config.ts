import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { defineConfig, type Plugin, type TestProjectInlineConfiguration } from "vitest/config";

const root = fileURLToPath(new URL(".", import.meta.url));
const named = (suffix: string): string[] => [`{src,test,examples,bench,operators}/**/*.${suffix}`];

/** End-to-end files run in two lanes. Those that use the etcd operator need it to themselves, so they share one. */
const FIRST_LANE = ["operators/{etcd,prometheus,metering}/*.e2e.test.ts"];
const ALONE = named("alone.e2e.test.ts");
const LONG = named("long.e2e.test.ts");
const onNodes = (
  name: string,
  include: string[],
  exclude: string[] = [],
): TestProjectInlineConfiguration => ({
  extends: true,
  test: { name, include, exclude, maxWorkers: 1, testTimeout: 900_000 },
});

/** Tests import `src`, and get what `npm test` has just built from it: the code that ships, with nothing to compile. */
const built: Plugin = {
  name: "built",
  enforce: "pre",
  resolveId(id, importer = root) {
    const entry = /^setpoint(\/\w+)?$/.exec(id);
    const path = entry ? `${root}src${entry[1] ?? ""}/index.ts` : resolve(dirname(importer), id);
    if (!/^[./]|^setpoint/.test(id) || !path.startsWith(`${root}src/`)) return undefined;
    const output = `${root}dist/${path.slice(`${root}src/`.length).replace(/\.ts$/, ".js")}`;
    return output.endsWith(".js") && existsSync(output) ? output : undefined;
  },
};

export default defineConfig({
  plugins: [built],
  test: {
    // These only end a test that hangs: no test asserts on them.
    testTimeout: 120_000,
    hookTimeout: 180_000,
    maxWorkers: 4,
    isolate: false,
    server: { deps: { external: [/\/dist\//] } },
    setupFiles: ["test/between-files.ts"],
    projects: [
      {
        extends: true,
        test: {
          name: "unit",
          include: named("test.ts"),
          exclude: named("{cluster,slow,standalone,corpus,debian,e2e,nodes,bench,chaos,package}.test.ts"),
        },
      },
      {
        extends: true,
        test: { name: "cluster", include: named("cluster.test.ts"), globalSetup: "test/shared-cluster.ts" },
      },
      {
        extends: true,
        test: { name: "slow", include: named("slow.test.ts"), globalSetup: "test/shared-cluster.ts" },
      },
      { extends: true, test: { name: "standalone", include: named("standalone.test.ts"), maxWorkers: 1 } },
      {
        extends: true,
        test: { name: "corpus", include: named("corpus.test.ts"), globalSetup: "test/shared-cluster.ts" },
      },
      {
        extends: true,
        test: { name: "nodes", include: named("nodes.test.ts"), maxWorkers: 1, testTimeout: 300_000 },
      },
      { extends: true, test: { name: "package", include: named("package.test.ts") } },
      // Its first test builds controller-runtime.
      { extends: true, test: { name: "bench", include: named("bench.test.ts"), testTimeout: 900_000 } },
      {
        extends: true,
        test: { name: "debian", include: named("debian.test.ts"), globalSetup: "test/shared-cluster.ts" },
      },
      onNodes("e2e-first", FIRST_LANE, LONG),
      onNodes("e2e-second", named("e2e.test.ts"), [...FIRST_LANE, ...ALONE, ...LONG]),
      onNodes("e2e-alone", ALONE),
      onNodes("e2e-long", LONG),
      {
        extends: true,
        test: {
          name: "chaos",
          include: named("chaos.test.ts"),
          maxWorkers: 1,
          // Each of its waits has a limit of its own.
          testTimeout: 0,
          disableConsoleIntercept: true,
        },
      },
    ],
  },
});
