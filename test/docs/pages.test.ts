import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, setpoint } from "../../src/cli/fixtures/cli.ts";

const MANUAL = readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`);
const read = (page: string) => readFileSync(join(ROOT, page), "utf8");
const proseOf = (page: string) => read(page).replace(/^```[^]*?^```/gm, "");

/** The anchors that GitHub gives a page's headings. */
function anchorsOf(page: string) {
  return [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-"),
  );
}

/** This command and those below it, each with the flags that its help lists. */
async function commandsFrom(words: string[]) {
  const { stdout } = await setpoint([...words, "--help"]).ended;
  const flags = [...stdout.matchAll(/^ {2}(?:-\w, )?(--[\w-]+)/gm)].map(([, flag]) => flag);
  const below = stdout.split("\nCommands:")[1]?.match(/(?<=^ {2})(?!help )[\w-]+/gm) ?? [];
  const deeper = await Promise.all(below.map((name) => commandsFrom([...words, name])));
  return [{ words, flags }, ...deeper.flat()];
}

test("the manual names every command and every flag", async () => {
  const commands = (await commandsFrom([])).filter(({ words }) => words.length > 0);
  expect(commands).toContainEqual({ words: ["cluster", "up"], flags: expect.arrayContaining(["--nodes"]) });
  const named = new Set(MANUAL.flatMap((page) => read(page).match(/--[\w-]+/g) ?? []));
  const missing = commands.flatMap(({ words, flags }) => [
    ...(read("docs/commands.md").includes(`setpoint ${words[0]}`) ? [] : [words[0]]),
    ...flags.filter((flag) => !named.has(flag)).map((flag) => `${words.join(" ")} ${flag}`),
  ]);
  expect(missing).toEqual([]);
});

test("every relative link leads to a file, and to a heading in it", () => {
  const links = ["README.md", "CONTRIBUTING.md", "examples/README.md", ...MANUAL].flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!\w+:)([^)\s]+)\)/g)].map(([, link]) => ({ page, link })),
  );
  expect(links).toContainEqual({ page: "README.md", link: "docs/commands.md" });
  const broken = links.filter(({ page, link }) => {
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !anchorsOf(target).includes(anchor));
  });
  expect(broken).toEqual([]);
});

test("the README lists every page of the manual", () => {
  expect(MANUAL.filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test("the manual names every label and annotation that Setpoint writes", () => {
  const keys = ["src", "operators"]
    .flatMap((folder) =>
      readdirSync(join(ROOT, folder), { recursive: true }).map((path) => join(folder, path)),
    )
    // What the test kit writes goes with the test.
    .filter((path) => path.endsWith(".ts") && !/\.test\.ts$|fixtures|^src\/testing/.test(path))
    .flatMap((path) => read(path).match(/[a-z.]*setpoint\.dev\/(?!v\d)[a-z][-a-z]*/g) ?? []);
  expect(keys).toContain("setpoint.dev/intent");
  const manual = MANUAL.map(read).join();
  expect([...new Set(keys)].filter((key) => !manual.includes(key))).toEqual([]);
});

test.each([
  ["etcd-operator", ["etcd"]],
  ["postgres-operator", ["postgres"]],
  ["prometheus-operator", ["prometheus", "alertmanager", "monitors"]],
  ["metering-operator", ["metering"]],
  ["lifecycle", ["lifecycle", "catalogs"]],
])("the pages of %s name every field of its specs and statuses", (operator, pages) => {
  // Two levels down, but for those that are Kubernetes' or Prometheus' own.
  const fields = [
    ...read(`api/${operator}.crds.txt`).matchAll(/^(\w+)\/\w+ \.(spec\.\w+(?:\.\w+)?|status\.\w+) /gm),
  ]
    .filter(
      ([, kind, path]) =>
        !/Monitor$|^PrometheusRule$/.test(kind) && !/^spec\.(resources|pod|\w+Selector)\./.test(path),
    )
    .filter(([, , path]) => !/^status\.(conditions|observedGeneration)$/.test(path));
  expect(fields.length).toBeGreaterThan(10);
  const code = [...pages, "stateful"].flatMap((page) =>
    read(`docs/${page}.md`).match(/```[^]*?```|`[^`\n]+`/g),
  );
  const words = new Set(code.join().match(/\w+/g));
  expect(fields.filter(([, , path]) => !words.has(path.split(".").at(-1))).map(([line]) => line)).toEqual([]);
});
