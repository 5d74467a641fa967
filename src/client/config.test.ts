import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { proxyFromEnvironment } from "./address.ts";
import { loadConfig } from "./config.ts";
import { ConfigError } from "./errors.ts";

const root = mkdtempSync(join(tmpdir(), "setpoint-config-"));
afterAll(() => rmSync(root, { recursive: true }));

function folderWith(files) {
  const folder = mkdtempSync(join(root, "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

const kubeconfig = ({ cluster = "server: https://a.test", user = "token: t" } = {}) => `current-context: c
contexts: [{name: c, context: {cluster: k, user: u}}]
clusters: [{name: k, cluster: {${cluster}}}]
users: [{name: u, user: {${user}}}]
`;
const load = (content, options) =>
  loadConfig({ kubeconfig: join(folderWith({ config: content }), "config"), env: {}, ...options });

test("in a KUBECONFIG list the first definition wins whole, and paths start from their own file", async () => {
  const folder = folderWith({
    empty: "",
    "a/config": "current-context: c\nusers: [{name: u, user: {tokenFile: token}}]",
    "a/token": "from-a\n",
    "b/config": kubeconfig({
      cluster: "server: https://b.test, certificate-authority: ca",
      user: "as: admin",
    }).replace("current-context: c", "current-context: other"),
    "b/ca": "the CA",
  });
  const KUBECONFIG = ["missing", "empty", "a/config", "b/config"]
    .map((name) => join(folder, name))
    .join(delimiter);
  expect(await loadConfig({ env: { KUBECONFIG } })).toMatchObject({
    server: "https://b.test",
    namespace: "default",
    token: "from-a",
    ca: "the CA",
    impersonate: undefined,
  });
});

test("an explicit kubeconfig goes before KUBECONFIG, and that before the home folder and the pod", async () => {
  const at = (host) => kubeconfig({ cluster: `server: https://${host}` });
  const HOME = folderWith({ ".kube/config": at("home"), listed: at("listed"), explicit: at("explicit") });
  const env = { HOME, KUBERNETES_SERVICE_HOST: "pod", KUBERNETES_SERVICE_PORT: "443" };
  const listed = { ...env, KUBECONFIG: join(HOME, "listed") };
  expect((await loadConfig({ env })).server).toBe("https://home");
  expect((await loadConfig({ env: listed })).server).toBe("https://listed");
  expect((await loadConfig({ env: listed, kubeconfig: join(HOME, "explicit") })).server).toBe(
    "https://explicit",
  );
  await expect(loadConfig({ env: listed, kubeconfig: join(HOME, "typo") })).rejects.toThrow(
    /typo does not exist/,
  );
});

test("a pod uses its service account, over IPv6 too", async () => {
  const serviceAccountFolder = folderWith({ token: "t", "ca.crt": "ca", namespace: "mine\n" });
  const env = { KUBERNETES_SERVICE_HOST: "fd00::1", KUBERNETES_SERVICE_PORT: "443" };
  expect(await loadConfig({ env, serviceAccountFolder })).toMatchObject({
    server: "https://[fd00::1]:443",
    namespace: "mine",
    files: { token: join(serviceAccountFolder, "token") },
  });
  await expect(loadConfig({ env, serviceAccountFolder: root })).rejects.toThrow(
    /automountServiceAccountToken/,
  );
  await expect(loadConfig({ env, serviceAccountFolder, context: "other" })).rejects.toThrow(/No cluster/);
});

test("a kubeconfig that PowerShell saved is read", async () => {
  const saved = Buffer.from(`\uFEFF${kubeconfig().replaceAll("\n", "\r\n")}`, "utf16le");
  expect((await load(saved)).token).toBe("t");
});

test("credentials are not kept for a plain http server", async () => {
  expect((await load(kubeconfig({ cluster: "server: http://a.test" }))).token).toBeUndefined();
});

test("a plugin gets its own variables, a path from the kubeconfig's folder and the cluster's extension", async () => {
  const { exec } = await load(
    kubeconfig({
      cluster:
        "server: https://a.test, extensions: [{name: client.authentication.k8s.io/exec, extension: {a: 1}}]",
      user: "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./login, env: [{name: B, value: own}]}",
    }),
    { env: { A: "inherited", B: "inherited" } },
  );
  expect(exec).toMatchObject({ env: { A: "inherited", B: "own" }, clusterExtension: { a: 1 } });
  expect(exec.command.startsWith(root)).toBe(true);
});

test.each([
  ["nothing", "", /No cluster is configured.*setpoint dev/],
  ["broken YAML", "a: 1\n\tb: 2", /config:\d: /],
  ["a manifest", "kind: Pod", /is not a kubeconfig/],
  ["no current context", kubeconfig().replace("current-context: c", ""), /pass --context with one of "c"/],
  ["an unknown context", kubeconfig().replace("context: c", "context: x"), /no context "x".*"c"/],
  ["an unknown cluster", kubeconfig().replace("cluster: k", "cluster: x"), /no cluster "x"/],
  ["a name twice", "users: [{name: u}, {name: u}]", /defines user "u" twice/],
  ["a mapping for a list", "users: {name: u}", /must have a list as users/],
  ["no server", kubeconfig({ cluster: "" }), /cluster "k" has no server/],
  ["a bad server", kubeconfig({ cluster: "server: ftp://a" }), /is not a URL/],
  [
    "a bad proxy",
    kubeconfig({ cluster: "server: https://a, proxy-url: ftp://u:secret@p" }),
    /^(?!.*secret).*socks5/,
  ],
  ["redacted data", kubeconfig({ user: "client-key-data: DATA+OMITTED" }), /config view --raw/],
  ["a number for a token", kubeconfig({ user: "token: 123" }), /token that is not text/],
  [
    "a missing token file",
    kubeconfig({ user: "tokenFile: gone" }),
    /gone, which context "c".*does not exist/,
  ],
  ["a folder for a token file", kubeconfig({ user: "tokenFile: ." }), /it is a folder/],
  ["a certificate with no key", kubeconfig({ user: "client-certificate: c" }), /no key/],
  ["an auth-provider", kubeconfig({ user: "auth-provider: {name: gcp}" }), /auth-provider.*exec plugin/],
  ["an old plugin API", kubeconfig({ user: "exec: {apiVersion: v1alpha1}" }), /use client.authentication/],
  ["groups with no user", kubeconfig({ user: "as-groups: [a]" }), /impersonates no user/],
])("a kubeconfig with %s gets one line that names the remedy", async (_name, content, message) => {
  const error = await load(content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(error.message).toMatch(message);
  expect(error.message).not.toContain("\n");
});

test.each([
  ["https://api.a.test", "", true],
  ["https://api.a.test", "*", false],
  ["https://api.a.test", "other, A.test", false],
  ["https://api.a.test", "*.a.test", false],
  ["https://a.test", ".a.test", true],
  ["https://nota.test", "a.test", true],
  ["https://a.test:6443", "a.test:443", true],
  ["https://a.test", "a.test:443", false],
  ["https://10.96.0.1", "10.0.0.0/8", false],
  ["https://10.96.0.1", "10.0.0.0/16,0.1,10.0.0.0/99", true],
  ["https://[fd00::1]", "fd00::/8", false],
  ["https://[fd00::1]", "[fd00:0::1]:443", false],
  ["https://localhost", "", false],
  ["https://127.0.0.2", "", false],
  ["http://a.test", "", false],
])("%s with NO_PROXY=%j goes through HTTPS_PROXY: %s", (server, no_proxy, proxied) => {
  expect(proxyFromEnvironment(new URL(server), { HTTPS_PROXY: "p.test:3128", no_proxy })).toBe(
    proxied ? "http://p.test:3128/" : undefined,
  );
});
