import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { describe, expect, onTestFinished, test } from "vitest";
import { processesWith, scratch, spawnOwner, writeScript } from "../fixtures/sandbox.ts";
import { eventually } from "../wait.ts";
import { ETCD_RELEASE } from "./download.ts";
import { findKubectl, findPrograms } from "./find.ts";
import { findProgram } from "./program.ts";

/** A machine with an empty PATH and cache, whose mirrors are a loopback server. Its programs only say a version. */
async function machine() {
  const root = scratch();
  const asked: string[] = [];
  const faults = { checksum: false, cut: false };
  const etcdName = `etcd-v${ETCD_RELEASE}-linux-${process.arch === "x64" ? "amd64" : process.arch}`;
  const etcd = `#!/bin/sh\necho etcd Version: ${ETCD_RELEASE}\n`;
  const archive = gzipSync(
    await packTar([{ header: { name: `${etcdName}/etcd`, size: etcd.length }, body: etcd }]),
  );
  const sum = (data: string | Uint8Array) =>
    createHash("sha256")
      .update(data)
      .update(faults.checksum ? "x" : "")
      .digest("hex");
  const server = createServer(({ url = "" }, response) => {
    asked.push(basename(url));
    const version = url.split("/")[1];
    const program = `#!/bin/sh\necho Kubernetes ${version}\n`;
    if (version === "v1.99.0") response.writeHead(404).end();
    else if (version === "stable-1.33.txt") response.end("v1.33.7\n");
    else if (url.endsWith("SHA256SUMS"))
      response.end(`${"0".repeat(64)}  other.zip\r\n${sum(archive)}  ${etcdName}.tar.gz\r\n`);
    else if (url.endsWith(".sha256")) response.end(sum(program));
    else if (faults.cut)
      response.writeHead(200, { "content-length": 999 }).write("#!", () => response.destroy());
    else response.end(url.endsWith(".tar.gz") ? archive : program);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const mirror = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const env: Record<string, string> = {
    PATH: join(root, "path"),
    SETPOINT_CACHE: root,
    SETPOINT_KUBERNETES_MIRROR: mirror,
    SETPOINT_ETCD_MIRROR: mirror,
  };
  const said: string[] = [];
  const put = (folder: string, versions: Record<string, string>) => {
    for (const [name, version] of Object.entries(versions))
      writeScript(join(root, folder, name), `echo ${name} v${version}`);
    return join(root, folder);
  };
  const cached = () => readdirSync(join(root, "programs")).sort();
  return {
    root,
    env,
    asked,
    faults,
    said,
    put,
    cached,
    setting: { env, progress: (line: string) => said.push(line) },
  };
}

const COMPLETE = {
  etcd: "3.5.16",
  "kube-apiserver": "1.33.1",
  "kube-controller-manager": "1.33.4",
  kubectl: "1.33.0",
};

describe("finding", () => {
  test("the setting goes before KUBEBUILDER_ASSETS, and that before PATH", async () => {
    const { env, put, setting, asked } = await machine();
    const path = put("path", COMPLETE);
    env.KUBEBUILDER_ASSETS = put("envtest", { etcd: "3.5.0", "kube-apiserver": "1.33.0" });
    env.SETPOINT_ASSETS = put("assets", { etcd: "3.6.1" });
    expect(await findPrograms(setting)).toEqual({
      etcd: { path: join(env.SETPOINT_ASSETS, "etcd"), version: "3.6.1" },
      apiServer: join(env.KUBEBUILDER_ASSETS, "kube-apiserver"),
      controllerManager: join(path, "kube-controller-manager"),
    });
    expect(asked).toEqual([]);
  });

  test("programs on PATH that are broken or of the wrong version are passed over, with the reason said once", async () => {
    const { put, setting, said, root } = await machine();
    put("path", { ...COMPLETE, "kube-controller-manager": "1.34.0", kubectl: "1.30.0" });
    writeScript(join(root, "path/etcd"), "echo no such library >&2; exit 127");
    await findPrograms(setting);
    expect(await findKubectl(setting)).toBe(join(root, "programs/kubectl-1.33.1/bin/kubectl"));
    expect(said.filter((line) => line.startsWith("Not using"))).toEqual([
      expect.stringContaining(
        "is version 1.34.0, and 1.32 or 1.33, to suit kube-apiserver 1.33.1, is needed",
      ),
      expect.stringContaining("etcd: it does not run (no such library)"),
      expect.stringContaining("kubectl: it is version 1.30.0"),
    ]);
    said.length = 0;
    await findPrograms(setting);
    expect(said).toEqual([]);
  });

  test("kubectl follows the version of a named server", async () => {
    const { put, setting } = await machine();
    const path = put("path", COMPLETE);
    expect(await findKubectl(setting, "v1.33.9-eks-1234")).toBe(join(path, "kubectl"));
    expect(readFileSync(await findKubectl(setting, "v1.34.0+k3s1"), "utf8")).toContain("v1.34.3");
  });

  test.each([
    [{ SETPOINT_ASSETS: "/no/such/folder" }, "does not exist: correct or unset SETPOINT_ASSETS"],
    [{ SETPOINT_KUBERNETES_VERSION: "../latest" }, "is not a supported Kubernetes version"],
    [{ SETPOINT_KUBERNETES_VERSION: "1.20" }, "ask for 1.29 or later"],
    [{ SETPOINT_INSTALLER: "brew" }, 'set it to "conda" or "download"'],
    [{ SETPOINT_INSTALLER: "conda" }, "put micromamba, mamba or conda on PATH"],
    [{ SETPOINT_CACHE: "/dev/null/cache" }, "set SETPOINT_CACHE to a folder that you can write to"],
  ])("the setting %o is refused with its remedy", async (change, message) => {
    const { env } = await machine();
    await expect(findPrograms({ env: { ...env, ...change } })).rejects.toThrow(message);
  });

  test("a program that the user chose is never replaced silently", async () => {
    const { env, put, setting } = await machine();
    Object.assign(env, { SETPOINT_ASSETS: put("assets", COMPLETE), SETPOINT_KUBERNETES_VERSION: "v1.34" });
    await expect(findPrograms(setting)).rejects.toThrow("is version 1.33.1, and 1.34 is needed: replace it");
  });
});

describe.runIf(process.platform === "linux")("downloading", () => {
  test("only what KUBEBUILDER_ASSETS lacks is fetched, at the server's version", async () => {
    const { env, put, setting, asked } = await machine();
    env.KUBEBUILDER_ASSETS = put("envtest", { etcd: "3.5.0", "kube-apiserver": "1.32.5" });
    expect(readFileSync((await findPrograms(setting)).controllerManager, "utf8")).toContain("v1.32.5");
    expect(asked).toEqual(["kube-controller-manager.sha256", "kube-controller-manager"]);
  });

  test("a minor version gets its newest patch, once", async () => {
    const { env, setting, asked } = await machine();
    env.SETPOINT_KUBERNETES_VERSION = "1.33";
    const programs = await findPrograms(setting);
    expect([readFileSync(programs.apiServer, "utf8"), programs.etcd.version]).toEqual([
      expect.stringContaining("v1.33.7"),
      ETCD_RELEASE,
    ]);
    asked.length = 0;
    expect([await findPrograms(setting), asked]).toEqual([programs, []]);
  });

  test.each([
    ["checksum", "does not match its published checksum"],
    ["cut", "Could not download"],
  ] as const)("after a %s fault nothing is kept, and the next try works", async (fault, message) => {
    const { setting, faults, cached } = await machine();
    faults[fault] = true;
    await expect(findPrograms(setting)).rejects.toThrow(message);
    expect(cached()).toEqual([]);
    faults[fault] = false;
    expect(existsSync((await findPrograms(setting)).apiServer)).toBe(true);
  });

  test("a version that does not exist is named", async () => {
    const { env, setting } = await machine();
    env.SETPOINT_KUBERNETES_VERSION = "1.99.0";
    await expect(findPrograms(setting)).rejects.toThrow(/v1\.99\.0.*HTTP 404.*check the version/);
  });

  test("an installation that someone removed is made again", async () => {
    const { setting, root } = await machine();
    const { apiServer } = await findPrograms(setting);
    rmSync(realpathSync(join(root, "programs/kube-apiserver-1.34.3")), { recursive: true });
    await findPrograms(setting);
    expect(existsSync(apiServer)).toBe(true);
  });
});

describe("installing with conda", () => {
  /** The installer makes its programs, and then waits for the file "go". */
  async function withInstaller() {
    const made = await machine();
    made.put("path", { etcd: "3.5.16" });
    writeScript(
      join(made.root, "path/micromamba"),
      `mkdir -p "$4/bin"; touch "$4/bin/kube-apiserver" "$4/bin/kube-controller-manager"
       shift 4; echo "$@" >>"$SETPOINT_CACHE/calls"
       until [ -e "$SETPOINT_CACHE/go" ]; do sleep 0.05; done`,
    );
    const calls = () => readFileSync(join(made.root, "calls"), "utf8").trim().split("\n");
    const elsewhere = async () => {
      const owner = spawnOwner(
        `import { findPrograms } from "./programs/find.ts"; await findPrograms({ env: ${JSON.stringify(made.env)} });`,
      );
      await eventually(calls);
      return owner;
    };
    return { ...made, calls, elsewhere, finish: () => writeFileSync(join(made.root, "go"), "") };
  }

  test("a second process waits for the first, and conda-forge is the only channel", async () => {
    const { setting, said, calls, elsewhere, finish, cached } = await withInstaller();
    const exited = once(await elsewhere(), "exit");
    const waiting = findPrograms(setting);
    await eventually(() => said.some((line) => line.startsWith("Waiting for another process")));
    finish();
    expect([existsSync((await waiting).apiServer), (await exited)[0]]).toEqual([true, 0]);
    expect(calls()).toEqual([
      "--override-channels --channel conda-forge kubernetes-server=1.34.3 kubernetes-client=1.34.3",
    ]);
    expect(cached()).toHaveLength(2);
  });

  test("an install that was killed half-way is not used, and is cleared away", async () => {
    const { setting, calls, elsewhere, finish, cached, root } = await withInstaller();
    const owner = await elsewhere();
    const [abandoned] = cached();
    owner.kill("SIGKILL");
    await eventually(() => processesWith(join(root, "path")).length === 0);
    finish();
    await findPrograms(setting);
    expect(calls()).toHaveLength(2);
    expect(cached()).not.toContain(abandoned);
  });

  test("a signal ends the installer and keeps nothing", async () => {
    const { env, calls, cached } = await withInstaller();
    const abort = new AbortController();
    const finding = findPrograms({ env, signal: abort.signal });
    await eventually(calls);
    abort.abort(new Error("enough"));
    await expect(finding).rejects.toThrow("enough");
    expect(cached()).toEqual([]);
  });

  test("a failure shows the installer's last words and the other way", async () => {
    const { setting, root } = await machine();
    writeScript(join(root, "path/conda"), "echo nothing provides it; exit 1");
    await expect(findPrograms(setting)).rejects.toThrow(
      /^conda could not install .*SETPOINT_INSTALLER=download.*\n {2}nothing provides it$/,
    );
  });
});

describe("any other program", () => {
  const helm = { program: "helm", package: "kubernetes-helm", version: "3", versionArgs: ["version"] };

  test("it is taken from PATH at the right version, and otherwise installed once", async () => {
    const { root, setting, said } = await machine();
    const onPath = writeScript(join(root, "path/helm"), '[ "$1" = version ] && echo v3.19');
    writeScript(
      join(root, "path/micromamba"),
      'mkdir -p "$4/bin"; touch "$4/bin/helm"; shift 4; echo "$@" >>"$SETPOINT_CACHE/calls"',
    );
    expect(await findProgram(helm, setting)).toBe(onPath);
    const older = () => findProgram({ ...helm, version: "3.1" }, setting);
    const installed = join(root, "programs/kubernetes-helm-3.1/bin/helm");
    expect([await older(), await older()]).toEqual([installed, installed]);
    expect(said[0]).toContain("is version 3.19, and 3.1 is needed");
    expect(readFileSync(join(root, "calls"), "utf8")).toBe(
      "--override-channels --channel conda-forge kubernetes-helm=3.1\n",
    );
  });

  test.each([{ package: "other::helm" }, { version: "../3" }, { program: "--help" }])(
    "%o is refused",
    async (wrong) => {
      const { setting } = await machine();
      await expect(findProgram({ ...helm, ...wrong }, setting)).rejects.toThrow("cannot be");
    },
  );
});
