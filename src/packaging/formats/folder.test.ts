import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { expect, test } from "vitest";
import { folderWith, write } from "../../cli/fixtures/cli.ts";
import { INVENTORY, writeFolder } from "./folder.ts";

function contentsOf(folder: string) {
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).map((entry) => {
    const path = join(entry.parentPath, entry.name);
    return [relative(folder, path), entry.isFile() && readFileSync(path, "utf8")];
  });
  return Object.fromEntries(entries);
}

function folderOf(files) {
  const folder = folderWith({ "mine.yaml": "mine" });
  writeFolder(folder, files);
  return folder;
}

test("a second run replaces and removes its own files, and leaves the user's", () => {
  const folder = folderOf({ same: "1", changed: "1", "old/gone": "1" });
  expect(writeFolder(folder, { same: "1", changed: "2" })).toEqual({
    written: ["changed"],
    removed: ["old/gone"],
  });
  expect(contentsOf(folder)).toEqual({
    [INVENTORY]: expect.any(String),
    "mine.yaml": "mine",
    same: "1",
    changed: "2",
  });
});

test.each([
  ["a file of the user's", {}, { a: "2", "mine.yaml": "ours" }, "mine.yaml is not from"],
  ["an edited file", { b: "edited" }, { a: "2", b: "2" }, "b was edited"],
  ["an edited file that would go", { b: "edited" }, { a: "2" }, "b was edited"],
  ["a folder in a file's place", { "c/d": "" }, { a: "2", c: "2" }, "c is not a plain file"],
  ["an inventory that leads out", { [INVENTORY]: `${"0".repeat(16)} ../a` }, { a: "2" }, "cannot be ours"],
  [
    "a write that fails halfway",
    {},
    { a: "2", "new/b": "2", [`z/${"long".repeat(99)}`]: "" },
    "Cannot write to",
  ],
])("%s is an error, and nothing changes", (_, edits, files, message) => {
  const folder = folderOf({ a: "1", b: "1" });
  write(folder, edits);
  const before = contentsOf(folder);
  expect(() => writeFolder(folder, files)).toThrow(message);
  expect(contentsOf(folder)).toEqual(before);
});

test("a first run that fails leaves no folder", () => {
  const parent = folderWith();
  expect(() => writeFolder(join(parent, "charts/a"), { a: "", [`z/${"long".repeat(99)}`]: "" })).toThrow(
    "Cannot write",
  );
  expect(existsSync(join(parent, "charts"))).toBe(false);
});

test("nothing is written through a link", () => {
  const [folder, elsewhere] = [folderWith(), folderWith()];
  symlinkSync(elsewhere, join(folder, "templates"));
  expect(() => writeFolder(folder, { "templates/a": "" })).toThrow("is not a plain folder");
  expect(contentsOf(elsewhere)).toEqual({});
});

test("a checkout with CRLF and a BOM is no edit, and a lost inventory is written again", () => {
  const folder = folderOf({ a: "1\n" });
  for (const [path, text] of Object.entries<string>(contentsOf(folder))) {
    write(folder, { [path]: `\uFEFF${text.replaceAll("\n", "\r\n")}` });
  }
  expect(writeFolder(folder, { a: "2\n" }).written).toEqual(["a"]);
  rmSync(join(folder, INVENTORY));
  expect(writeFolder(folder, { a: "2\n" }).written).toEqual([]);
  expect(writeFolder(folder, { a: "3\n" }).written).toEqual(["a"]);
});
