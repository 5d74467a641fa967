import fc from "fast-check";
import { expect, test } from "vitest";
import { parseTarget } from "./target.ts";

test.each([
  ["GET /version", {}],
  ["GET /apis/apps/v1", {}],
  ["GET /api/v1/pods?watch=false", { verb: "list", group: "", resource: "pods" }],
  ["GET /api/v1/pods?watch=1", { verb: "watch", group: "", resource: "pods" }],
  ["GET /api/v1/watch/namespaces/n/pods", { verb: "watch", group: "", resource: "pods", namespace: "n" }],
  ["GET /api/v1/namespaces/n", { verb: "get", group: "", resource: "namespaces", name: "n" }],
  [
    "PUT /api/v1/namespaces/n/finalize",
    { verb: "update", group: "", resource: "namespaces", name: "n", subresource: "finalize" },
  ],
  [
    "DELETE /apis/a.b/v1/namespaces/n/things",
    { verb: "deletecollection", group: "a.b", resource: "things", namespace: "n" },
  ],
  [
    "PATCH /apis/a.b/v1/things/x%3Ay/status",
    { verb: "patch", group: "a.b", resource: "things", name: "x:y", subresource: "status" },
  ],
])("%s is read as the server reads it", (line, expected) => {
  const [method = "", url = ""] = line.split(" ");
  expect(parseTarget(method, url)).toEqual({
    path: url.split("?")[0],
    query: expect.anything(),
    ...expected,
  });
});

test("any name survives the path, and any text can be read", () => {
  const property = fc.property(fc.string({ minLength: 1, unit: "grapheme" }), (text) => {
    expect(parseTarget("GET", `/api/v1/namespaces/n/pods/${encodeURIComponent(text)}`).name).toBe(text);
    expect(parseTarget(text, `/apis/${text}/%/${text}`).path).toMatch(/^\/apis\//);
  });
  fc.assert(property, { seed: 1 });
});
