import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { type Client, ConnectionError } from "../../client/index.ts";
import { ConfigMap, LimitRange, Secret } from "../../kinds/index.ts";
import type { Kind } from "../../schema/kind.ts";
import { notes } from "../fixtures/notes.ts";
import { processes, processesWith, scratch, spawnOwner, writeScript } from "../fixtures/sandbox.ts";
import { type ControlPlane, eventually, startControlPlane, testCluster, untilGone } from "../index.ts";
import { findPrograms, settingOf } from "../programs/find.ts";
import { allowsStreamingLists, ETCD_SOCKET } from "./files.ts";

const programs = await findPrograms(settingOf());

/** The event types of a watch, up to a streaming list's closing bookmark or the first object of an ordinary one. */
async function firstEvents(client: Client, kind: Kind, sendInitialEvents: boolean) {
  const types: string[] = [];
  const enough = new AbortController();
  await client
    .watch(kind, { sendInitialEvents, signal: enough.signal }, (event) => {
      types.push(event.type);
      if (!sendInitialEvents || (event.type === "BOOKMARK" && event.initialEventsEnd)) enough.abort();
    })
    .catch((error) => enough.signal.aborted || types.push(`refused ${error.code}`));
  return types;
}

describe("a control plane", () => {
  const early = notes("early.example.com");
  let plane: ControlPlane;
  beforeAll(async () => {
    const apiServerFlags = ["--feature-gates=WatchList=true", "--watch-cache-sizes=secrets#0"];
    plane = await startControlPlane({ crds: [early.noteOperator], audit: true, apiServerFlags });
  });
  afterAll(() => plane.stop());

  test("keeps etcd on a socket in a folder that no other user can enter", () => {
    const folder = dirname(plane.kubeconfig);
    expect([statSync(folder).mode & 0o777, statSync(join(folder, ETCD_SOCKET)).isSocket()]).toEqual([
      0o700,
      true,
    ]);
    expect(readFileSync(join(folder, "etcd.log"), "utf8")).not.toMatch(
      /(serving|listening).*(127\.0\.0\.1|localhost)/i,
    );
  });

  test("collects the children of a kind given at the start, and replaces its collector for a later one", async () => {
    const late = notes("late.example.com");
    const cluster = await testCluster({ kubeconfig: plane.kubeconfig, crds: [late.Note] });
    onTestFinished(() => cluster.stop());
    for (const { Note, note } of [early, late]) {
      const { apiVersion, kind, metadata } = await plane.client.create(Note, note("parent"));
      const ownerReferences = [{ apiVersion, kind, name: "parent", uid: metadata.uid }];
      await plane.client.create(ConfigMap, { metadata: { name: "child", ownerReferences } });
      await plane.client.delete(Note, "parent");
      await untilGone(plane.client, ConfigMap, "child");
    }
    const log = readFileSync(join(dirname(plane.kubeconfig), "garbage-collector.log"), "utf8");
    expect(log.match(/"Starting" version/g)).toHaveLength(2);
  });

  test("streams a list of an uncached kind on any etcd, and of a cached kind on a new one", async () => {
    // No controller writes this kind, and the later write leaves its cache behind etcd.
    await plane.client.create(LimitRange, { metadata: { name: "a" } });
    await plane.client.create(Secret, { metadata: { name: "a" } });
    expect(await firstEvents(plane.client, Secret, true)).toEqual(["ADDED", "BOOKMARK"]);
    // 1.30 does not check etcd's version, and so runs out of time.
    const { minor } = await plane.client.request({ path: "/version" });
    const refusal = Number.parseInt(minor, 10) > 30 ? "refused 500" : "refused 504";
    const expected = allowsStreamingLists(programs.etcd.version) ? ["ADDED", "BOOKMARK"] : [refusal];
    expect(await firstEvents(plane.client, LimitRange, true)).toEqual(expected);
  });

  test("keeps its data, address and audit log when its API server restarts", async () => {
    const { metadata } = await plane.client.create(ConfigMap, { metadata: { name: "kept" } });
    const audited = () => readFileSync(plane.auditLog ?? "", "utf8").includes('"name":"kept"');
    await eventually(audited);
    await plane.restartApiServer(() =>
      expect(plane.client.create(ConfigMap, { metadata: { name: "x" } })).rejects.toThrow(ConnectionError),
    );
    expect([(await plane.client.get(ConfigMap, "kept")).metadata.uid, audited()]).toEqual([
      metadata.uid,
      true,
    ]);
  });

  test("leaves nothing when it stops", async () => {
    await plane.stop();
    expect(existsSync(dirname(plane.kubeconfig))).toBe(false);
    await eventually(() => processesWith(`--secure-port=${new URL(plane.config.server).port}`).length === 0);
    await expect(plane.restartApiServer()).rejects.toThrow("has been stopped");
  });
});

test("testCluster starts its own in spite of KUBECONFIG and a taken port, and ordinary watches work on it", async () => {
  const assets = scratch();
  const occupy = `require("net").createServer().listen(process.argv.join().match(/secure-port=(\\d+)/)[1], "127.0.0.1", () =>
    process.exit(require("child_process").spawnSync(process.argv[1], process.argv.slice(2), { stdio: "inherit" }).status))`;
  writeScript(
    join(assets, "kube-apiserver"),
    `if [ "$1" != --version ] && mkdir "$0.tried" 2>/dev/null; then exec "${process.execPath}" -e '${occupy}' "${programs.apiServer}" "$@"; fi
     exec "${programs.apiServer}" "$@"`,
  );
  writeScript(join(assets, "kube-controller-manager"), `exec "${programs.controllerManager}" "$@"`);
  vi.stubEnv("KUBECONFIG", "/no/such/file").stubEnv("SETPOINT_TEST_KUBECONFIG", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const cluster = await testCluster({ assets });
  onTestFinished(() => cluster.stop());
  expect(readFileSync(join(dirname(cluster.kubeconfig), "kube-apiserver.log"), "utf8")).toContain(
    "address already in use",
  );
  await cluster.client.create(Secret, { metadata: { name: "a" } });
  expect(await firstEvents(cluster.client, Secret, false)).toEqual(["ADDED"]);
});

test("a start that fails shows the program's last lines, and neither it nor a cancelled one leaves anything", async () => {
  const folder = scratch();
  vi.stubEnv("TMPDIR", folder);
  onTestFinished(() => void vi.unstubAllEnvs());
  await expect(startControlPlane({ apiServerFlags: ["--no-such-flag"] })).rejects.toThrow(
    /^kube-apiserver ended while starting \(exit code 1\)[^]*unknown flag: --no-such-flag/,
  );
  const abort = new AbortController();
  const progress = () => abort.abort(new Error("enough"));
  await expect(startControlPlane({ signal: abort.signal, progress })).rejects.toThrow("enough");
  expect(readdirSync(folder)).toEqual([]);
});

test("kill -9 of the owner leaves no program and no folder", async () => {
  const owner = spawnOwner(`
    import { startControlPlane } from "./index.ts";
    console.log(JSON.stringify((await startControlPlane()).kubeconfig));`);
  const kubeconfig = JSON.parse(String(await once(owner.stdout, "data")));
  const groups = processes()
    .filter(({ parent }) => parent === owner.pid)
    .map(({ group }) => group);
  expect(groups).toHaveLength(5);
  const running = () => processes().filter(({ group }) => groups.includes(group));
  owner.kill("SIGKILL");
  await eventually(() => running().length === 0 && !existsSync(dirname(kubeconfig)));
});
