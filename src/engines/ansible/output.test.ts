// The texts have the shapes that ansible-core 2.14 and 2.19 print.
import fc from "fast-check";
import { expect, test } from "vitest";
import { failureOf, readOutput } from "./output.ts";

const task = (name: string, ...lines: string[]) => `\nTASK [${name}] ${"*".repeat(9)}\n${lines.join("\n")}\n`;
const fatal = (result: object) => `fatal: [localhost]: FAILED! => ${JSON.stringify(result)}`;
const RECAP =
  "\nPLAY RECAP ***\nlocalhost : ok=6 changed=1 unreachable=0 failed=1 skipped=2 rescued=1 ignored=5\n";
const failure = (stdout: string, stderr = "") =>
  failureOf(readOutput(stdout), stderr, (text) => text.replaceAll("hush\né", "[redacted]"));

test("the counts, the outcomes and a role's next run are read", () => {
  const stdout = [
    task("a [b]", fatal({ msg: "no matter" }), "...ignoring"),
    task("say", 'ok: [localhost] => {"msg": "hello"}'),
    task("again", 'ok: [localhost] => {"changed": false, "period": "5m"}'),
    RECAP,
  ].join("");
  expect(readOutput(stdout)).toMatchObject({
    results: [{ task: "a [b]", outcome: "ignored" }, { outcome: "ok", detail: "hello" }, { task: "again" }],
    counts: { ok: 6, changed: 1, skipped: 2, failures: 1 },
    requeueAfter: "5m",
  });
});

test.each([
  ["its first line", [fatal({ msg: "one\nrendered: template" })], "one"],
  ["a secret of two lines", [fatal({ msg: "with hush\né." })], "with [redacted]."],
  ["no_log", ["[ERROR]: Task failed: hush", fatal({ censored: "…" })], "Its output is hidden by no_log."],
  [
    "a command",
    [fatal({ cmd: "hush", stderr: "hush", msg: "x", rc: 3 })],
    "Its command ended with the code 3.",
  ],
  [
    "a module's crash",
    [fatal({ msg: "MODULE FAILURE\nSee stderr", module_stderr: "Traceback\nKeyError: 'hush'\n", rc: 1 })],
    "It crashed with KeyError; the debug log has more.",
  ],
  [
    "a filter's crash",
    ["An exception occurred during task execution. Use -vvv. The error was:   in hush", fatal({})],
    "It crashed; the debug log has more.",
  ],
  ["an item with an arrow", ['failed: [localhost] (item=b => {) => {"item": "b => {", "msg": "x"}'], "x"],
  ["an item of two lines", ["failed: [localhost] (item=hush", 'é) => {"msg": "x"}'], "x"],
  ["the server's Status", [fatal({ msg: 'Failed: {"kind":"Status","message":"no"}\n' })], "Failed: no"],
  [
    "the server's words",
    [fatal({ msg: String.raw`Failed: b'{"message":"bad \\"hush\\n\xc3\xa9\\""}\n'` })],
    'Failed: bad "[redacted]"',
  ],
])("a failed task is told by %s", (_, lines, words) => {
  const rescued = task("first", fatal({ msg: "rescued" }));
  expect(failure(rescued + task("last", ...lines) + RECAP)).toBe(`The task "last" failed: ${words}`);
});

test("a command's own words are kept for the debug log", () => {
  const [result] = readOutput(task("a", fatal({ msg: "non-zero", stderr: "no space", rc: 1 }))).results;
  expect(result?.detail).toBe("non-zero\nno space");
});

test.each([
  [
    "ERROR! no module 'a'\n\nThe error appears to be in 'p.yml': line 3, column 5, but",
    "p.yml:3: no module 'a'",
  ],
  ["[ERROR]: no module 'a'\nOrigin: p.yml:3:5\n\n1 - hosts: localhost", "p.yml:3: no module 'a'"],
  [
    "ERROR! We were unable\n\nSyntax Error while loading YAML.\n  no colon here\n\nThe error appears to be in 'p.yml': line 3",
    "p.yml:3: no colon here",
  ],
  ["Traceback\nImportError: jinja2\n", "ansible-playbook failed: ImportError: jinja2"],
  ["", "ansible-playbook failed: it gave no reason."],
])("an error outside any task is told: %j", (stderr, words) => {
  expect(failure("", stderr)).toBe(words);
});

test("any output gives one short line", () => {
  const pieces = [
    ...[
      "\n",
      "TASK [",
      "] ***",
      "ok: [",
      "failed: [",
      "(item=",
      " => {",
      "}",
      '"msg":',
      '"period":',
      "{}",
      "1",
    ],
    ...[
      '"',
      "b'{",
      "\\x",
      "...ignoring",
      "PLAY RECAP *",
      " ok=",
      "ERROR! ",
      "x".repeat(3000),
      fatal({ msg: [1] }),
    ],
  ];
  const text = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 30, size: "max" });
  const property = fc.property(text, text, (stdout, stderr) => {
    expect(failure(stdout, stderr)).toMatch(/^.{0,2100}$/);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});
