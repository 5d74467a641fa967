import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { ConfigMap } from "../kinds/index.ts";
import { kubectlPath } from "../testing/index.ts";
import { writeKubeconfig } from "../testing/kubeconfig.ts";
import { listen, startForwardProxy, startGateway } from "./fixtures/relays.ts";
import { clientFor, named, OURS, openWatch, scratchFolder, useCluster } from "./fixtures/setup.ts";

const { cluster, proxied } = useCluster();
const ping = (config, options) => clientFor(config, options).request({ path: "/livez/ping" });

test("watches and many requests at once share one HTTP/2 connection", async () => {
  const { client, proxy } = await proxied();
  await Promise.all(Array.from({ length: 20 }, () => openWatch(client)));
  await Promise.all(Array.from({ length: 20 }, (_, n) => client.create(ConfigMap, named(`n${n}`))));
  expect(proxy.connections()).toBe(1);
});

test("at the server's stream limit another connection opens, so a write does not wait for watches", async () => {
  const gateway = await startGateway(cluster().config, { maxConcurrentStreams: 2 });
  const client = clientFor({ ...gateway.config, namespace: (await cluster().namespace()).name });
  for (let n = 0; n < 4; n++) await openWatch(client);
  await client.create(ConfigMap, named("a"));
  expect(gateway.sessions).toBe(3);
});

test("a write on a refused stream is sent again, since the server did nothing", async () => {
  const gateway = await startGateway(cluster().config);
  const { name: namespace, client } = await cluster().namespace();
  gateway.refuse = 2;
  await clientFor(gateway.config).create(ConfigMap, { metadata: { generateName: "a", namespace, ...OURS } });
  expect((await client.list(ConfigMap, OURS)).items).toHaveLength(1);
});

test("a body that is too large is refused, and the connection lives on", async () => {
  const { client } = await cluster().namespace();
  const huge = named("a", { text: "x".repeat(8 * 2 ** 20) });
  await expect(client.create(ConfigMap, huge)).rejects.toMatchObject({ code: 413 });
  expect(await client.find(ConfigMap, "a")).toBeUndefined();
});

test("a plain http server with a path prefix works", async () => {
  const args = ["--kubeconfig", cluster().kubeconfig, "proxy", "--port=0", "--api-prefix=/a/b/"];
  const kubectl = spawn(await kubectlPath(), args);
  onTestFinished(() => void kubectl.kill());
  const [address] = /127\.0\.0\.1:\d+/.exec(String(await once(kubectl.stdout, "data")));
  const client = clientFor({
    server: `http://${address}/a/b/`,
    namespace: (await cluster().namespace()).name,
  });
  await client.apply(ConfigMap, named("a"));
  expect((await client.list(ConfigMap, OURS)).items).toHaveLength(1);
});

test("the server's certificate must be trusted and have the right name", async () => {
  const { config } = await startGateway(cluster().config, { host: "api.test" });
  await expect(ping(config)).rejects.toThrow(/for another name.*tls-server-name/);
  expect(await ping({ ...config, tlsServerName: "api.test" })).toBe("ok");
  await expect(ping({ ...config, ca: cluster().config.ca })).rejects.toThrow(
    /not trusted.*certificate-authority/,
  );
  expect(await ping({ ...config, ca: undefined, insecure: true })).toBe("ok");
});

test("a port that is silent, or has no TLS, is reported", async () => {
  const at = async (server) => ({ server: `https://${await listen(server)}`, namespace: "default" });
  await expect(ping(await at(createServer()), { connectMs: 200 })).rejects.toThrow(/no answer in 0.2 s/);
  await expect(ping(await at(createHttpServer()))).rejects.toThrow(/does not speak TLS/);
});

test.each([
  ["http", "127.0.0.1", "127.0.0.1"],
  ["http", "[::1]", "[::1]"],
  ["socks5", "127.0.0.1", "127.0.0.1"],
  ["socks5", "localhost", "localhost"],
  ["socks5", "[::1]", "1".padStart(32, "0")],
])("a %s proxy carries the connection to %s, given the right password", async (scheme, host, asked) => {
  const proxy = await startForwardProxy(scheme);
  const { port } = new URL(cluster().config.server);
  const through = (password) => ({
    ...cluster().config,
    server: `https://${host}:${port}`,
    tlsServerName: "127.0.0.1",
    proxy: `${scheme}://me:${password}@${proxy.address}`,
  });
  expect(await ping(through("p%40ss"))).toBe("ok");
  expect(proxy.asked).toEqual([`${asked}:${port}`]);
  await expect(ping(through("wrong"))).rejects.toThrow(/^(?!.*wrong).*through the proxy.*(407|refused)/);
});

test("a program ends without closing its client, needs no YAML library, and can use an https proxy", async () => {
  const folder = scratchFolder();
  // Where it runs, an import of the library would fail.
  await build({
    entryPoints: [fileURLToPath(new URL("./index.ts", import.meta.url))],
    outdir: folder,
    outExtension: { ".js": ".mjs" },
    external: ["yaml"],
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
  });
  const [http1, forward] = await Promise.all([proxied({ http1: true }), startForwardProxy("https")]);
  writeFileSync(join(folder, "ca"), forward.ca);
  const program = `
    import { createClient, loadConfig } from "./index.mjs";
    const [real, http1, proxy] = process.argv.slice(1);
    for (const kubeconfig of [real, http1]) {
      const config = await loadConfig({ kubeconfig });
      for (const each of [config, { ...config, proxy }]) {
        console.log(await createClient(each).request({ path: "/livez/ping" }));
      }
    }
    setTimeout(() => console.log("still alive"), 10_000).unref();`;
  const real = await writeKubeconfig(join(folder, "kubeconfig"), cluster().config);
  const args = [
    "--input-type=module",
    "-e",
    program,
    real,
    http1.proxy.kubeconfig,
    `https://me:p%40ss@${forward.address}`,
  ];
  const env = { NODE_EXTRA_CA_CERTS: join(folder, "ca") };
  const output = await promisify(execFile)(process.execPath, args, { cwd: folder, env, timeout: 60_000 });
  expect(output).toEqual({ stdout: "ok\n".repeat(4), stderr: "" });
  expect(forward.asked).toHaveLength(2);
});
