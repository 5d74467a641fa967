import { describe, expect, test } from "vitest";
import { controller, only, operator, resource, z } from "../index.ts";
import { ConfigMap, Node, Pod, Secret } from "../kinds/index.ts";
import { plainJson } from "../wire/plain-json.ts";
import { accessOf } from "./access.ts";

const Thing = resource({ group: "example.com", version: "v1", kind: "Thing", spec: z.object({}) });
const reconcile = () => {};

describe("a wrong declaration is refused with its cause", () => {
  test.for([
    [{ own: [Pod] }, 'no option "own"'],
    [{ owns: [undefined] }, '"owns" must list kinds'],
    [{ owns: [only(Pod)] }, 'only(Pod) belongs in "reads"'],
    [{ reads: [Pod, only(Pod)] }, '"reads" has Pod twice'],
    [{ concurrency: 0 }, "concurrency"],
    [{ timeout: "soon" }, "not a duration"],
    [{ impersonates: [] }, "names no ServiceAccount"],
    [{ permissions: [{ kind: Pod, verbs: ["*"] }] }, "wildcard"],
    [{ permissions: [{ kind: Pod, verbs: ["get"], names: [] }] }, "empty list of names"],
  ])("%j", ([options, cause]) => {
    expect(() => controller(Thing, { reconcile, ...options })).toThrow(cause);
  });

  test("a projection that cannot be made", () => {
    expect(() => only(Pod, "spec.containers[0].image")).toThrow("is not a path");
    expect(() => only(Pod, ["spec"])).toThrow("is not a path");
    expect(() => only(only(Pod), "spec")).toThrow("projected already");
    expect(() => only(Secret, "data")).toThrow("always watched as metadata");
  });

  test("two controllers that would fight over one status", () => {
    const controllers = ["one", "two"].map((name) => controller(Thing, { name, reconcile }));
    expect(() => operator({ name: "x", controllers })).toThrow("would fight over the status");
  });
});

test("the primary kind is writable only where a finalizer may be needed", () => {
  const verbs = (options) =>
    accessOf(operator({ name: "x", controllers: [controller(Thing, { reconcile, ...options })] })).find(
      ({ kind, subresource }) => kind === Thing && !subresource,
    ).verbs;
  expect(verbs({ owns: [ConfigMap] })).toEqual(["get", "list", "watch"]);
  for (const options of [
    { finalize: reconcile },
    { owns: [Node] },
    { owns: [ConfigMap], otherNamespaces: "all" },
  ]) {
    expect(verbs(options)).toContain("patch");
  }
});

test("a value that JSON would lose is refused with its path", () => {
  const circular = {};
  circular.self = circular;
  for (const value of [Number.NaN, new Map(), Promise.resolve(), [undefined], Buffer.from(""), circular]) {
    expect(() => plainJson({ spec: { value } }, "Pod")).toThrow(/^Pod\.spec\.value.* JSON cannot hold/);
  }
});
