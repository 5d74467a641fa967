import { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { describePermissions, permissionsOfRule } from "../rbac/permissions.ts";
import { readEvents } from "./events.ts";
import { Usage } from "./smallest.ts";

const USER = "system:serviceaccount:shop:web";

function event(verb, requestURI, objectRef?, more = {}) {
  return { verb, requestURI, objectRef, user: { username: USER }, responseStatus: { code: 200 }, ...more };
}
const pod = (verb, namespace, name?, more = {}) =>
  event(
    verb,
    `/api/v1/${namespace ? `namespaces/${namespace}/` : ""}pods`,
    { resource: "pods", namespace, name },
    more,
  );

function smallest(events, names = false) {
  const usage = new Usage({ wants: (user) => user === USER, names });
  for (const each of events) usage.add(each);
  const { objects, notes } = usage.smallestFor(USER);
  const permissions = objects.flatMap(({ rules = [], metadata }) =>
    rules.flatMap((rule) => permissionsOfRule(rule, metadata.namespace)),
  );
  return [...describePermissions(permissions), ...notes];
}

async function read(...chunks) {
  const events = [];
  const note = await readEvents(Readable.from(chunks.map((chunk) => Buffer.from(chunk))), "a.log", (each) =>
    events.push(each),
  );
  return { events, note };
}

test("each request is allowed in its own namespace, unless the cluster's role covers it", () => {
  const others = pod("delete", "a", "x", { user: { username: "admin" } });
  expect(
    smallest([pod("list", "a"), pod("list"), pod("get", "a", "x"), pod("get", "a", "y"), others]),
  ).toEqual(["list pods in the whole cluster", "get pods in the namespace a"]);
});

test("names are kept only on request, and never where the authorizer saw none", () => {
  const applied = pod("patch", "b", "z", { responseStatus: { code: 201 } });
  expect(
    smallest([pod("get", "a", "x"), pod("get", "a", "y"), pod("create", "a", "x"), applied], true),
  ).toEqual([
    "get pods named x and y in the namespace a",
    "create pods in the namespace a",
    "create and patch pods named z in the namespace b",
  ]);
  expect(smallest([event("create", "/api/v1/nodes", { resource: "nodes", namespace: "stray" })])).toEqual([
    "create nodes in the whole cluster",
  ]);
});

test("what everyone may do, what has no verdict yet and a star from a client are left out", () => {
  const review = { apiGroup: "authorization.k8s.io", resource: "selfsubjectaccessreviews" };
  const events = [
    event("get", "/apis/apps/v1?timeout=32s"),
    event("create", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review),
    pod("delete", "a", "x", { stage: "RequestReceived" }),
    event("list", "/apis/*/v1/*", { apiGroup: "*", resource: "*" }),
    event("get", "/*"),
    event("get", "/metrics?x=1"),
  ];
  expect(smallest(events)).toEqual(["get /metrics in the whole cluster"]);
});

test("the authorizer's refusal is noted, and an admission controller's is no refusal", () => {
  const forbidden = (decision) => ({
    responseStatus: { code: 403 },
    annotations: { "authorization.k8s.io/decision": decision },
  });
  expect(
    smallest([pod("delete", "a", "x", forbidden("forbid")), pod("create", "a", "x", forbidden("allow"))]),
  ).toEqual([
    "create pods in the namespace a",
    `${USER} was refused when it tried to delete pods in the namespace a. That is left out.`,
  ]);
});

test("an impersonated request belongs to whoever was impersonated", () => {
  const impersonatedUser = {
    username: "ann",
    groups: ["devs", "system:authenticated"],
    extra: { team: ["x"] },
  };
  const asUs = { user: { username: "admin" }, impersonatedUser: { username: USER } };
  expect(
    smallest([pod("delete", "a", "x", { impersonatedUser }), pod("list", undefined, undefined, asUs)]),
  ).toEqual([
    "impersonate groups named devs in the whole cluster",
    "list pods in the whole cluster",
    "impersonate users named ann in the whole cluster",
    "impersonate userextras.authentication.k8s.io/team named x in the whole cluster",
  ]);
});

test("a writer of roles is told what the log cannot show", () => {
  const roles = { apiGroup: "rbac.authorization.k8s.io", resource: "clusterrolebindings" };
  expect(smallest([event("create", "/apis", roles)]).at(-1)).toMatch(
    /writes roles or bindings\. Add the rules/,
  );
});

test("a log reads the same however it was saved, and wherever it is cut into chunks", async () => {
  const events = [pod("get", "a", "日本"), pod("list"), pod("watch")];
  const text = `${JSON.stringify(events[0])} \r\n\r\n${JSON.stringify({ kind: "EventList", items: events.slice(1) })}`;
  const wide = Buffer.from(`\uFEFF${text}`, "utf16le");
  const forms = [
    Buffer.from(text),
    Buffer.from(`\uFEFF${text}\n`),
    wide,
    Buffer.from(wide).swap16(),
    gzipSync(text),
  ];
  await fc.assert(
    fc.asyncProperty(fc.constantFrom(...forms), fc.nat(200), fc.nat(200), async (bytes, a, b) => {
      expect(await read(bytes.subarray(0, a), bytes.subarray(a, a + b), bytes.subarray(a + b))).toEqual({
        events,
        note: undefined,
      });
    }),
    { seed: 8 },
  );
});

test("a torn line is reported, and what is no log is refused without reading it all", async () => {
  const line = JSON.stringify(pod("list"));
  expect((await read(`${line}\n${line.slice(0, 20)}`)).note).toBe(
    "a.log:2: this line is no audit event, so a request may be missing.",
  );
  await expect(read("")).rejects.toThrow("a.log holds no audit events");
  await expect(read(gzipSync(line).subarray(0, 30))).rejects.toThrow(
    "Cannot read a.log (unexpected end of file",
  );
  async function* endless(text) {
    for (;;) yield Buffer.from(text);
  }
  await expect(readEvents(endless("text\n"), "a.log", () => {})).rejects.toThrow("holds no audit events");
  await expect(readEvents(endless("x".repeat(2 ** 20)), "a.log", () => {})).rejects.toThrow(
    "a.log:1: the line is longer than 32 MiB",
  );
});
