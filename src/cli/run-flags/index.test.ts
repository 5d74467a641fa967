import { expect, test } from "vitest";
import { UsageError } from "../terminal.ts";
import { parseRunFlags } from "./index.ts";

test("with no flags, an operator watches every namespace and installs nothing", () => {
  expect(parseRunFlags([])).toMatchObject({ namespaces: undefined, installCrds: false, logLevel: "info" });
});

test("namespaces may be repeated, listed with commas, or written as kubectl takes them", () => {
  const { namespaces } = parseRunFlags(["-n", "a,b", "-n=c", "-nd", "--namespace=a, e"]);
  expect(namespaces).toEqual(["a", "b", "c", "d", "e"]);
});

test.each([
  ["-n", ""],
  ["-n", "a,"],
  ["-n", "Shop"],
  ["--log-format", "xml"],
  ["--nope"],
  ["--leader-elect", "--sharded"],
  ["--lease-duration", "5s"],
  ["--home-namespace", "A"],
  ["--context"],
  ["--kubeconfig", ""],
])("%s %j is a wrong call", (...args) => {
  expect(() => parseRunFlags(args)).toThrow(UsageError);
});
