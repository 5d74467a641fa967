import { expect, test } from "vitest";
import { shellWord } from "../wire/text.ts";
import { diffLines, logLines, recordLines } from "./format.ts";
import { harmless } from "./terminal.ts";

const time = new Date(2026, 0, 2, 3, 4, 5).toISOString();
const object = { kind: "Website", namespace: "shop", name: "a" };
const child = { kind: "Deployment", namespace: "shop", name: "a" };

test("a reconcile shows its result, cause, time and writes", () => {
  const lines = recordLines({
    controller: "website",
    object,
    startedAt: time,
    milliseconds: 12.4,
    causes: [
      { type: "changed", object },
      { type: "deleted", object: child },
    ],
    writes: [
      { action: "created", object: child },
      { action: "status", object },
    ],
    effects: [{ description: "create bucket a", result: "done" }],
    result: "waiting",
    reason: "RollingOut",
    nextIn: 1500,
  });
  expect(lines.map((line) => line.trim())).toEqual([
    "03:04:05 Website shop/a waiting: RollingOut (cause: changed, Deployment a deleted; 12ms; again in 1.5s)",
    "created Deployment a",
    "wrote status",
    "effect done: create bucket a",
  ]);
});

test("a diff shows added, removed and changed fields, and only the lines of a file that differ", () => {
  const diff = [
    { path: "a", to: 1 },
    { path: "b", from: ["x"] },
    { path: "c", from: "1", to: "two\n+ d: 4" },
    { path: "file", from: "same\nold\nend\n", to: "same\nnew\nmore\nend\n" },
  ];
  expect(diffLines({ action: "updated", object, diff, truncated: true })).toEqual([
    "+ a: 1",
    '- b: ["x"]',
    '~ c: "1" → "two\\n+ d: 4"',
    "~ file:",
    '    - "old"',
    '    + "new"',
    '    + "more"',
    "… and more fields",
  ]);
});

test("a log entry is one line, with a stack trace indented below it", () => {
  const lines = logLines({
    time,
    level: "warn",
    message: "Slow",
    who: "a b",
    n: 1,
    error: "E\n    at f (a.ts:1:1)",
  });
  expect(lines).toEqual([
    '03:04:05 warn  Slow who="a b" n=1',
    "           E",
    "               at f (a.ts:1:1)",
  ]);
});

test("control and direction characters are spelled out, and other text is kept", () => {
  expect(harmless("a\u001b[2J\r\n\u009b\u202e é 日本 👩‍💻")).toBe(
    "a\\u001b[2J\\u000d\\n\\u009b\\u202e é 日本 👩‍💻",
  );
});

test("a word for the shell is quoted only when it must be", () => {
  expect(["/tmp/a-1", "it's $HOME"].map(shellWord)).toEqual(["/tmp/a-1", "'it'\\''s $HOME'"]);
});
