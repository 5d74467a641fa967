import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { folderWith, MAIN, noteOperator, setpoint, start, write } from "../fixtures/cli.ts";

const withFields = (fields: string): string =>
  noteOperator("example.com", { head: 'import { field } from "setpoint";', fields });
const OLD = withFields("size: z.int().optional(), tier: z.enum(['a', 'b']).optional()");
const BREAKING = withFields("tier: z.enum(['a']).optional()");

test("--check-against reads a file, a folder, standard input and an operator alike", async () => {
  const cwd = folderWith({ "old/operator.ts": OLD, "operator.ts": BREAKING });
  const { stdout: released } = await setpoint(["manifests", "old"], { cwd }).ended;
  write(cwd, { "released/all.yaml": released, "released/copy.yml": released });
  writeFileSync(join(cwd, "saved.yaml"), `\uFEFF${released.replaceAll("\n", "\r\n")}`, "utf16le");
  const piped = start(
    "sh",
    ["-c", '"$0" "$1" manifests . --check-against - < saved.yaml', process.execPath, MAIN],
    { cwd },
  );
  const runs = ["saved.yaml", "released", "old", "old/operator.ts"].map((old) =>
    setpoint(["manifests", ".", "--check-against", old], { cwd }),
  );
  for (const { ended } of [piped, ...runs]) {
    expect(await ended).toEqual({
      code: 1,
      stdout:
        "notes.example.com v1 spec.size: it was removed, so its stored values will be lost.\n" +
        'notes.example.com v1 spec.tier: it no longer allows "b".\n',
      stderr: expect.stringMatching(/^error: 2 changes would break [^\n]*\n$/),
    });
  }
});

test("--check-against gives JSON, and succeeds when nothing breaks", async () => {
  const cwd = folderWith({ "wide.ts": OLD, "narrow.ts": BREAKING });
  const check = (next: string, old: string) =>
    setpoint(["manifests", next, "--check-against", old, "-o", "json"], { cwd }).ended;
  const [bad, good] = await Promise.all([check("narrow.ts", "wide.ts"), check("wide.ts", "narrow.ts")]);
  expect([bad.code, good.code, JSON.parse(good.stdout)]).toEqual([1, 0, { findings: [] }]);
  expect(JSON.parse(bad.stdout).findings[0]).toMatchObject({
    crd: "notes.example.com",
    version: "v1",
    path: "spec.size",
    code: "field-removed",
  });
});

test.each([
  ["absent.yaml", "absent.yaml does not exist"],
  ["empty.yaml", "holds no CustomResourceDefinition"],
  ["damaged.yaml", "is invalid at spec"],
])("--check-against %s is an error, never a pass", async (old, message) => {
  const damaged = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nspec: 1\n";
  const cwd = folderWith({ "operator.ts": OLD, "empty.yaml": "", "damaged.yaml": damaged });
  expect(await setpoint(["manifests", ".", "--check-against", old], { cwd }).ended).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(new RegExp(`^error: .*${message}.*\n$`)),
  });
});

test("rules that the server would refuse are named, and no manifests are printed", async () => {
  const fields = `hosts: field.rule(z.array(z.string().max(60)), { rule: "self.all(a, self.exists_one(b, a == b))" }),
    name: field.rule(z.string(), { rule: "self.startWith('a')" })`;
  const cwd = folderWith({ "operator.ts": withFields(fields) });
  const { code, stdout, stderr } = await setpoint(["manifests", "."], { cwd }).ended;
  expect([code, stdout]).toEqual([1, ""]);
  expect(stderr).toMatch(/v1 spec\.name: the rule .* does not compile: there is no function \.startWith\(\)/);
  expect(stderr).toMatch(/v1 spec\.hosts: the rule .* bound spec\.hosts \(\.max\(\)\); \d+ would fit/);
  expect((await setpoint(["manifests", ".", "--skip-rule-check"], { cwd }).ended).code).toBe(0);
});
