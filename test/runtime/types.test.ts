import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

const folder = "test/runtime/fixtures/types";

test("1. an undeclared kind is a compile error that reads as a sentence", () => {
  const { stdout } = spawnSync("node_modules/.bin/tsc", ["-p", folder, "--pretty", "false"], {
    encoding: "utf8",
  });
  const errors = stdout.split(/^(?=\S)/m).filter((error) => error.startsWith(folder));
  const expected = readFileSync(`${folder}/mistakes.ts`, "utf8")
    .split("\n")
    .flatMap((line, at) =>
      line.includes("; // ") ? [[at + 1, expect.stringContaining(line.split("; // ")[1])]] : [],
    );
  expect(expected.length).toBeGreaterThan(5);
  expect(errors.map((error) => [Number(/\((\d+),/.exec(error)[1]), error])).toEqual(expected);
});
