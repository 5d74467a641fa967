import { chmodSync, writeFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { folderWith } from "../../src/cli/fixtures/cli.ts";
import { MEDIA, measure, readSmall } from "../../src/packaging/oci/content.ts";
import { findCredential } from "../../src/packaging/oci/credentials.ts";
import { everyPart, selectImage } from "../../src/packaging/oci/image.ts";
import { parseReference } from "../../src/packaging/oci/reference.ts";
import { pullImage } from "../../src/packaging/oci/registry.ts";
import type { RegistryOptions } from "../../src/packaging/oci/session.ts";
import { serve, smallImage } from "./fixtures/images.ts";

const base64 = (text: string) => Buffer.from(text).toString("base64");

describe("Docker's credentials", () => {
  const envWith = (config: object | string, helper = "") => {
    const text = typeof config === "string" ? config : JSON.stringify(config, null, 2);
    const home = folderWith({
      ".docker/config.json": text,
      "docker-credential-mine": `#!/bin/sh\n${helper}`,
    });
    chmodSync(join(home, "docker-credential-mine"), 0o755);
    return { HOME: home, PATH: home };
  };

  it("finds each kind of entry, for its own registry only", async () => {
    const auths = {
      "https://index.docker.io/v1/": { auth: base64("hub:pass:word") },
      "https://a.test:5000": { username: "a", password: "b" },
      "b.test": { auth: base64("0:"), identitytoken: "refresh" },
      "c.test": { registrytoken: "bearer" },
    };
    const env = envWith({ auths });
    const hosts = ["docker.io", "a.test:5000", "b.test", "c.test", "a.test"];
    expect(await Promise.all(hosts.map((host) => findCredential(host, env)))).toEqual([
      { username: "hub", password: "pass:word" },
      { username: "a", password: "b" },
      { identityToken: "refresh" },
      { registryToken: "bearer" },
      undefined,
    ]);
  });

  it.each(["utf8", "utf16le"] as const)("reads a file saved as %s, with a BOM and CRLF", async (encoding) => {
    const env = envWith({});
    const text = `\uFEFF{\r\n"auths": {"a.test": {"auth": "${base64("a:b")}"}}}\r\n`;
    writeFileSync(join(env.HOME, ".docker/config.json"), text, encoding);
    expect(await findCredential("a.test", env)).toEqual({ username: "a", password: "b" });
  });

  it("asks a registry's helper before the store, and the file when the helper has nothing", async () => {
    const script = `read server; [ "$server" = a.test ] || { echo "credentials not found in native keychain"; exit 1; }
echo '{"Username":"<token>","Secret":"refresh"}'`;
    const credHelpers = { "a.test": "mine", "b.test": "mine" };
    const env = envWith(
      { credHelpers, credsStore: "absent", auths: { "b.test": { auth: base64("a:b") } } },
      script,
    );
    expect(await findCredential("a.test", env)).toEqual({ identityToken: "refresh" });
    expect(await findCredential("b.test", env)).toEqual({ username: "a", password: "b" });
    await expect(findCredential("c.test", env)).rejects.toThrow(
      "docker-credential-absent is not on the PATH",
    );
  });

  it.each([
    ['{"auths": {"a.test": {"auth": hunter2', "", /is not Docker's JSON configuration/],
    [{ auths: { "a.test": { auth: base64("hunter2") } } }, "", /is not user:password/],
    [{ credsStore: "../mine" }, "", /is not a plain name/],
    [{ credsStore: "mine" }, "echo hunter2", /gave no Username and Secret/],
    [{ credsStore: "mine" }, "echo locked >&2; exit 1", /failed \(locked\)/],
  ])("explains %j without showing a secret", async (config, helper, message) => {
    const error = await findCredential("a.test", envWith(config, helper)).catch((thrown) => thrown);
    expect(error.message).toMatch(message);
    expect(error.message).not.toContain("hunter2");
  });
});

describe("a registry that misbehaves", () => {
  type Fault = (request: IncomingMessage, response: ServerResponse) => unknown;

  /** Serves one image, but for the requests that `fault` answers. */
  async function registry(fault: Fault = () => false) {
    const { manifest } = await smallImage();
    const parts = await everyPart(manifest);
    return serve(async (request, response) => {
      if (fault(request, response)) return;
      const { descriptor, open } =
        parts.find((part) => request.url?.endsWith(part.descriptor.digest)) ?? manifest;
      response.setHeader("content-type", descriptor.mediaType).end(await readSmall(open(descriptor), "it"));
    });
  }

  async function pull(name: string, options: RegistryOptions = {}) {
    const { layers } = await selectImage(
      await pullImage(parseReference(name), { env: { HOME: folderWith() }, ...options }),
    );
    return (await measure(layers[0]!.open(layers[0]!.descriptor))).size;
  }

  it("is not believed when a manifest or a blob has a wrong digest", async () => {
    const { host } = await registry(
      (request, response) => request.url?.includes("bad/blobs") && response.end("{}"),
    );
    await expect(pull(`${host}/bad`)).rejects.toThrow("has a wrong digest");
    await expect(pull(`${host}/good@sha256:${"0".repeat(64)}`)).rejects.toThrow("has a wrong digest");
    expect(await pull(`${host}/good`)).toBeGreaterThan(0);
  });

  it("does not pass the password on to where a blob is redirected", async () => {
    const seen: unknown[] = [];
    const store = await registry((request) => void seen.push(request.headers.authorization));
    const { host } = await registry((request, response) => {
      if (!request.headers.authorization)
        return response.writeHead(401, { "www-authenticate": "Basic" }).end();
      const location = `http://${store.host}${request.url}`;
      return request.url?.includes("/blobs/") && response.writeHead(307, { location }).end();
    });
    await pull(`${host}/a`, { credential: async () => ({ username: "a", password: "b" }) });
    expect(seen).toEqual([undefined, undefined]);
  });

  it("is asked again after a passing fault, but not for ever", async () => {
    const faults: Fault[] = [
      (_, response) => response.writeHead(503).end(),
      (request) => request.socket.destroy(),
    ];
    const { host } = await registry((request, response) => faults.shift()?.(request, response));
    expect(await pull(`${host}/a`)).toBeGreaterThan(0);
    const busy = await registry((_, response) =>
      response.writeHead(429).end('{"errors":[{"message":"quota\\n"}]}'),
    );
    await expect(pull(`${busy.host}/a`)).rejects.toThrow("(429, quota): try again later");
  });

  it.each<[string, Fault, RegExp]>([
    ["is silent", () => true, /Cannot reach the registry at .* \(no answer in 0.5 s\)/],
    ["stops half way", (_, response) => response.write("{"), /Cannot reach the registry/],
    ["is a web site", (_, response) => response.end("<html>"), /is not an OCI or Docker/],
    ["redirects in a circle", (_, response) => response.writeHead(302, { location: "/" }).end(), /\(302\)/],
    [
      "redirects to a file",
      (_, response) => response.writeHead(302, { location: "file:///a" }).end(),
      /not HTTPS/,
    ],
  ])("gives a clear error when it %s", async (what, fault, message) => {
    const silenceMs = /silent|half/.test(what) ? 500 : undefined;
    await expect(pull(`${(await registry(fault)).host}/a`, { silenceMs })).rejects.toThrow(message);
  });

  it("is cut off when its manifest is too large", async () => {
    const { host } = await registry((_, response) =>
      response.setHeader("content-type", MEDIA.manifest).end(Buffer.alloc(5e6)),
    );
    await expect(pull(`${host}/a`)).rejects.toThrow("is over 4 MiB");
  });

  it("is reached through a proxy, and without TLS only if it is named", async () => {
    const { host } = await registry();
    const proxy = await serve((_, response) => response.writeHead(400).end());
    proxy.server.on("connect", (_, socket) => {
      const onward = connect(Number(host.split(":")[1]), "127.0.0.1");
      socket.write("HTTP/1.1 200 OK\r\n\r\n");
      socket
        .on("error", () => onward.destroy())
        .pipe(onward)
        .on("error", () => socket.destroy())
        .pipe(socket);
    });
    const env = { HTTPS_PROXY: proxy.host, HTTP_PROXY: proxy.host };
    await expect(pull("registry.test/a", { env })).rejects.toThrow("name it with --insecure-registry");
    expect(await pull("registry.test/a", { env, insecure: ["registry.test"] })).toBeGreaterThan(0);
  });
});
