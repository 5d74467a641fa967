import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { chmod, mkdir, rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { installOnce, type Setting } from "./cache.ts";
import { isFile } from "./conda.ts";

export const ETCD_RELEASE = "3.5.21";
const STALL = 60_000;
const LARGEST_TEXT = 65_536;

/** Downloads one of Kubernetes' own programs into the cache, once. `version` is "1.34.3" or "1.34". */
export async function downloadKubernetes(
  program: string,
  version: string,
  setting: Setting,
): Promise<string> {
  const folder = await installOnce(`${program}-${version}`, setting, async (target) => {
    const base = withoutSlash(setting.env.SETPOINT_KUBERNETES_MIRROR || "https://dl.k8s.io/release");
    const [system, processor] = platformFor(program);
    const release =
      version.split(".").length === 3 ? `v${version}` : await newestPatch(base, version, setting);
    const url = `${base}/${release}/bin/${system}/${processor}/${program}`;
    const path = join(target, "bin", program);
    await mkdir(join(target, "bin"), { recursive: true });
    await downloadChecked(url, `${url}.sha256`, path, setting);
    await chmod(path, 0o755);
  });
  return join(folder, "bin", program);
}

/** Downloads etcd into the cache, once. */
export async function downloadEtcd(setting: Setting): Promise<string> {
  const folder = await installOnce(`etcd-${ETCD_RELEASE}`, setting, async (target, scratch) => {
    const mirror = setting.env.SETPOINT_ETCD_MIRROR || "https://github.com/etcd-io/etcd/releases/download";
    const base = `${withoutSlash(mirror)}/v${ETCD_RELEASE}`;
    const name = `etcd-v${ETCD_RELEASE}-${platformFor("etcd").join("-")}`;
    const archive = join(scratch, "etcd.tar.gz");
    await downloadChecked(`${base}/${name}.tar.gz`, `${base}/SHA256SUMS`, archive, setting);
    const { unpackTar } = await import("modern-tar/fs");
    const unpack = unpackTar(join(target, "bin"), {
      strip: 1,
      filter: (entry) => entry.type === "file" && basename(entry.name) === "etcd",
      fmode: 0o755,
    });
    await pipeline(createReadStream(archive), createGunzip(), unpack);
    await rm(archive);
    if (!isFile(join(target, "bin", "etcd"))) {
      throw new SetpointError(`${base}/${name}.tar.gz holds no etcd: check SETPOINT_ETCD_MIRROR.`);
    }
  });
  return join(folder, "bin", "etcd");
}

function withoutSlash(url: string): string {
  return url.replace(/\/+$/, "");
}

function platformFor(program: string): [system: string, processor: string] {
  if (process.platform !== "linux" && program !== "kubectl") {
    throw new SetpointError(
      `${program} can be downloaded only for Linux: install micromamba, or put it in a folder that SETPOINT_ASSETS names.`,
    );
  }
  const renamed: Readonly<Record<string, string>> = { x64: "amd64", ppc64: "ppc64le" };
  return [process.platform, renamed[process.arch] ?? process.arch];
}

async function newestPatch(base: string, minor: string, setting: Setting): Promise<string> {
  const url = `${base}/stable-${minor}.txt`;
  const release = (await fetchText(url, setting)).trim();
  if (/^v\d+\.\d+\.\d+$/.test(release)) return release;
  throw new SetpointError(`${url} names no release: ask for a whole version, such as ${minor}.0.`);
}

async function downloadChecked(url: string, sumsUrl: string, path: string, setting: Setting): Promise<void> {
  const sums = (await fetchText(sumsUrl, setting)).split("\n").map((line) => line.trim().split(/\s+\*?/));
  const [expected] =
    sums.find(([sum = "", file = basename(url)]) => /^[\da-f]{64}$/i.test(sum) && file === basename(url)) ??
    [];
  if (!expected)
    throw new SetpointError(`${sumsUrl} holds no checksum for ${basename(url)}: check the mirror or proxy.`);
  setting.progress?.(`Downloading ${url}`);
  const hash = createHash("sha256");
  await pipeline(async function* () {
    let [bytes, shownAt] = [0, Date.now()];
    for await (const chunk of fetchChunks(url, setting)) {
      hash.update(chunk);
      bytes += chunk.length;
      if (Date.now() - shownAt > 2000) {
        setting.progress?.(`Downloading ${basename(url)}: ${Math.round(bytes / 1e6)} MB`);
        shownAt = Date.now();
      }
      yield chunk;
    }
  }, createWriteStream(path));
  if (hash.digest("hex") !== expected.toLowerCase()) {
    throw new SetpointError(
      `${url} does not match its published checksum, so it was discarded: try again, or check the mirror or proxy.`,
    );
  }
}

async function fetchText(url: string, setting: Setting): Promise<string> {
  let text = "";
  for await (const chunk of fetchChunks(url, setting)) {
    text += Buffer.from(chunk).toString("latin1");
    if (text.length > LARGEST_TEXT) break;
  }
  return text;
}

async function* fetchChunks(url: string, { signal }: Setting): AsyncGenerator<Uint8Array> {
  const stalled = new AbortController();
  const timer = setTimeout(() => stalled.abort(new Error(`nothing came for ${STALL / 1000} s`)), STALL);
  try {
    const response = await fetch(url, {
      signal: AbortSignal.any([stalled.signal, ...(signal ? [signal] : [])]),
    });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    for await (const chunk of response.body ?? []) {
      timer.refresh();
      yield chunk;
    }
  } catch (error) {
    signal?.throwIfAborted();
    const cause = messageOf((error as Error).cause ?? error);
    throw new SetpointError(
      `Could not download ${url} (${cause}): check the version and the network, or put the program in a folder that SETPOINT_ASSETS names.`,
    );
  } finally {
    clearTimeout(timer);
    stalled.abort();
  }
}
