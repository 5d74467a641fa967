import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PersistentVolume, PersistentVolumeClaim, Pod } from "setpoint/kinds";
import { eventually, testCluster, until } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { buildBusybox } from "../../scripts/e2e/images.mjs";
import { folderWith, setpoint } from "../../src/cli/fixtures/cli.ts";
import { give } from "../../src/testing/local/control.ts";
import { clusterDown } from "../../src/testing/local/down.ts";
import { folderOf, readRecord } from "../../src/testing/local/record.ts";
import { settingOf } from "../../src/testing/programs/find.ts";
import { playground } from "./fixtures/pods.ts";

const NAME = `test-${process.pid}`;
const folder = folderOf(NAME, settingOf());
afterAll(() => clusterDown(folder));
const cluster = (...args) => setpoint(["cluster", ...args, "--name", NAME]);

/** What a cluster must leave as it found it. */
function host() {
  const read = (path) => (existsSync(path) ? readFileSync(path, "utf8") : "");
  const tunables = [
    "vm/overcommit_memory",
    "vm/panic_on_oom",
    "kernel/panic",
    "kernel/panic_on_oops",
    "kernel/hostname",
    "kernel/keys/root_maxkeys",
    "net/ipv4/ip_forward",
    "net/netfilter/nf_conntrack_max",
    "net/bridge/bridge-nf-call-iptables",
  ];
  const folders = [
    "/var/lib/kubelet",
    "/var/lib/containerd",
    "/var/lib/cni",
    "/var/log/pods",
    "/run/containerd",
    "/opt/containerd",
    "/etc/cni",
    "/usr/libexec/kubernetes",
  ];
  return {
    tunables: tunables.map((path) => read(`/proc/sys/${path}`)),
    routes: read("/proc/net/route"),
    links: readdirSync("/sys/class/net"),
    mounts: read("/proc/self/mountinfo"),
    folders: folders.filter(existsSync),
  };
}

function processes() {
  return readdirSync("/proc").filter((pid) => {
    try {
      return /^\d+$/.test(pid) && readFileSync(`/proc/${pid}/cgroup`, "utf8").includes(`setpoint-${NAME}-`);
    } catch {
      return false;
    }
  });
}

function traces() {
  const cgroups = execFileSync(
    "find",
    ["/sys/fs/cgroup", "-name", `setpoint-${NAME}-*`, "-ignore_readdir_race"],
    { encoding: "utf8" },
  );
  return { processes: processes(), cgroups, folder: existsSync(folder) };
}
const NONE = { processes: [], cgroups: "", folder: false };

test("nodes run Pods with volumes that grow, have no way out, and leave the host alone, even after a crash", async () => {
  const before = host();
  const { code, stdout } = await cluster("up", "--nodes", "1").ended;
  expect([code, stdout]).toEqual([0, `${join(folder, "kubeconfig")}\n`]);
  expect(await cluster("up", "--nodes", "1").ended).toMatchObject({ code: 0, stdout });
  expect(await cluster("up", "--nodes", "2").ended).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("is running with --nodes 1"),
  });

  const busybox = await buildBusybox(folderWith());
  const damaged = join(dirname(busybox), "damaged.tar");
  const bytes = readFileSync(busybox);
  bytes[bytes.length >> 1] ^= 1;
  writeFileSync(damaged, bytes);
  expect(await cluster("load", damaged).ended).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/error: .*digest/),
  });
  expect(await cluster("load", "./absent.tar").ended).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("does not exist"),
  });
  expect(await cluster("load", busybox).ended).toMatchObject({
    code: 0,
    stdout: "docker.io/library/busybox:1.37\n",
  });

  const kit = await testCluster({ kubeconfig: stdout.trim() });
  const { client, run, sh, space } = await playground(kit);
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
  await client.create(PersistentVolumeClaim, { metadata: { name: "data" }, spec });
  await run("a", { claim: "data" });
  await client.patch(PersistentVolumeClaim, "data", {
    spec: { resources: { requests: { storage: "2Gi" } } },
  });
  const claim = await until(
    client,
    PersistentVolumeClaim,
    "data",
    ({ status }) => status?.capacity?.storage === "2Gi",
  );
  expect((await client.get(PersistentVolume, claim.spec.volumeName)).spec?.capacity).toEqual({
    storage: "2Gi",
  });
  expect((await sh("a", "nslookup example.com")).stdout).toContain("NXDOMAIN");
  const container = { name: "main", image: "busybox:1.37", command: ["ip", "route"] };
  await client.create(Pod, {
    metadata: { name: "routes" },
    spec: { hostNetwork: true, restartPolicy: "Never", containers: [container] },
  });
  const routes = await eventually(async () => (await client.logs("routes")) || undefined);
  expect(
    routes
      .trim()
      .split("\n")
      .map((line) => line.split(" ")[0]),
  ).toEqual(["10.96.0.0/16", "10.200.0.0/24", "10.244.1.0/24"]);
  expect(host()).toEqual(before);
  await space.dispose();
  await kit.stop();

  // A frozen process outlives even its PID namespace's init.
  const record = readRecord(folder);
  await give(record, { do: "freeze", node: "node-1" });
  process.kill(record.pid, "SIGKILL");
  expect(processes().length).toBeGreaterThan(0);
  expect(await cluster("down").ended).toMatchObject({ code: 0 });
  expect(traces()).toEqual(NONE);
  expect(host()).toEqual(before);
});

test("an interrupted start leaves nothing, and a killed one is cleared by the next", async () => {
  const interrupted = cluster("up", "--nodes", "1");
  await interrupted.next(/Starting the scheduler/);
  interrupted.child.kill("SIGINT");
  expect((await interrupted.ended).code).toBe(1);
  expect(traces()).toEqual(NONE);

  const killed = cluster("up", "--nodes", "1");
  await killed.next(/Starting kube-controller-manager/);
  killed.child.kill("SIGKILL");
  await eventually(() => processes().length === 0);
  expect(await cluster("up").ended).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("what is left"),
  });
  await cluster("down").ended;
  expect(traces()).toEqual(NONE);
});
