import { expect, test } from "vitest";
import { specOf } from "../fixtures/world.ts";
import { memberPod } from "./member-pod.ts";
import { viewOfClaim, viewOfPod } from "./views.ts";

const ended = (terminated) => ({
  status: {
    containerStatuses: [{ state: { waiting: { reason: "CrashLoopBackOff" } }, lastState: { terminated } }],
  },
});

test.each([
  [
    { exitCode: 2, message: "flag provided but not defined: -foo\nUsage:\n\n  etcd [flags]\n" },
    "flag provided but not defined: -foo",
  ],
  [
    {
      exitCode: 1,
      message: 'cut"}\n{"level":"fatal","msg":"discovery failed","error":"no peer","stacktrace":"x"}\n',
    },
    "discovery failed: no peer",
  ],
  [
    {
      exitCode: 1,
      message: '{"level":"warn","ts":"1","msg":"failed to verify flags","error":"too short"}\n',
    },
    "failed to verify flags: too short",
  ],
  [
    { exitCode: 137, reason: "OOMKilled", message: '{"level":"info","msg":"fine"}' },
    "it ended with code 137 (OOMKilled)",
  ],
])("the cause of a crash is picked from the log's end: %#", (terminated, cause) => {
  expect(viewOfPod(ended(terminated)).problem).toBe(cause);
});

test("a claim needs a remount only once its Pod has been given time, and only once", () => {
  const claim = {
    status: { conditions: [{ type: "FileSystemResizePending", lastTransitionTime: "2026-01-01T12:00:00Z" }] },
  };
  const needs = (born, now) =>
    viewOfClaim(
      claim,
      { metadata: { creationTimestamp: `2026-01-01T${born}:00Z` } },
      Date.parse(`2026-01-01T${now}:00Z`),
    ).needsRemount;
  expect([needs("11:00", "12:04"), needs("11:00", "12:06"), needs("12:07", "12:20")]).toEqual([
    false,
    true,
    false,
  ]);
});

test("users' text stays text in a Pod, and a ledger cannot widen one", () => {
  const pod = {
    hostNetwork: true,
    volumes: [],
    nodeSelector: { disk: "ssd" },
    labels: { "etcd.setpoint.dev/role": "voter" },
  };
  const settings = { version: "3.6.4", options: { cors: "$(ETCDCTL_KEY) --name=x", name: "theirs" }, pod };
  const { metadata, spec } = memberPod({
    cluster: { metadata: { name: "db", namespace: "n" }, spec: specOf() },
    ledger: { lineage: "l" },
    member: { name: "db-0", phase: "seeding" },
    launch: { mode: "bootstrap", settings },
  });
  const flags = [
    "--cors=$$(ETCDCTL_KEY) --name=x",
    "--name=db-0",
    "--peer-skip-client-san-verification=true",
  ];
  expect(spec.containers[0].args).toEqual(expect.arrayContaining(flags));
  expect([spec.hostNetwork, spec.volumes.length, spec.nodeSelector]).toEqual([undefined, 4, { disk: "ssd" }]);
  expect(metadata.labels["etcd.setpoint.dev/role"]).toBe("pending");
});
