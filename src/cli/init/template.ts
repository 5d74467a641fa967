import type { PackageJson } from "../package.ts";

const OPERATOR = `import { controller, operator, resource, z } from "setpoint";
import { ConfigMap } from "setpoint/kinds";

export const Greeting = resource({
  group: "example.com",
  version: "v1",
  kind: "Greeting",
  spec: z.object({
    who: z.string().min(1).describe("Whom to greet"),
    salutation: z.string().default("Hello"),
  }),
  status: z.object({ message: z.string() }),
});

const greetings = controller(Greeting, {
  owns: [ConfigMap],
  async reconcile({ metadata: { name }, spec }, ctx) {
    const message = \`\${spec.salutation}, \${spec.who}!\`;
    await ctx.apply(ConfigMap, { metadata: { name }, data: { message } });
    ctx.status({ message });
  },
});

export default operator({
  name: "NAME",
  controllers: [greetings],
});
`;

const TEST = `import { ConfigMap } from "setpoint/kinds";
import { eventually, testCluster, untilReady, verify } from "setpoint/testing";
import { expect, test } from "vitest";
import operator, { Greeting } from "./operator.ts";

// The first run installs Kubernetes' programs, which takes a while.
test("a Greeting keeps its ConfigMap, even when someone deletes it", { timeout: 600_000 }, async () => {
  await using cluster = await testCluster();
  const namespace = await cluster.namespace();
  const { client } = namespace;
  await namespace.run(operator);

  await client.create(Greeting, { metadata: { name: "first" }, spec: { who: "world" } });
  await untilReady(client, Greeting, "first");
  await client.delete(ConfigMap, "first");

  const repaired = await eventually(() => client.get(ConfigMap, "first"));
  expect(repaired.data).toEqual({ message: "Hello, world!" });
});

test("it withstands crashes, lost replies, missed events and changes", { timeout: 600_000 }, async () => {
  const { findings, untried } = await verify(operator, { samples: new URL("samples", import.meta.url) });
  expect(findings.map(({ story }) => story)).toEqual([]);
  expect(untried).toEqual([]);
});
`;

const SAMPLE = `apiVersion: example.com/v1
kind: Greeting
metadata:
  name: basic
spec:
  who: world
`;

export const SCRIPTS = { dev: "setpoint dev", test: "vitest run", typecheck: "tsc" } as const;
export const TOOLS = ["@types/node", "typescript", "vitest"] as const;

function json(value: object): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** The example's own files, by path. */
export function sourceFiles(name: string): Record<string, string> {
  return {
    "operator.ts": OPERATOR.replace("NAME", name),
    "operator.test.ts": TEST,
    "samples/basic.yaml": SAMPLE,
  };
}

/** The files that any project has, by path. `archive` is the packed copy of Setpoint to depend on. */
export function projectFiles(name: string, archive: string, own: PackageJson): Record<string, string> {
  return {
    "package.json": json({
      name,
      private: true,
      type: "module",
      engines: own.engines,
      scripts: SCRIPTS,
      dependencies: { setpoint: `file:${archive}` },
      devDependencies: Object.fromEntries(TOOLS.map((tool) => [tool, own.devDependencies[tool]])),
    }),
    "tsconfig.json": json({
      compilerOptions: {
        target: "es2023",
        lib: ["es2023", "esnext.disposable"],
        module: "preserve",
        types: ["node"],
        strict: true,
        allowImportingTsExtensions: true,
        skipLibCheck: true,
        noEmit: true,
      },
    }),
    ".gitignore": "node_modules/\n",
  };
}
