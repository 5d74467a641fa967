import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ServiceAccount } from "../kinds/index.ts";
import { eventually } from "../testing/index.ts";
import { issueCertificate } from "../wire/certificates.ts";
import { startGateway } from "./fixtures/relays.ts";
import { clientFor, scratchFolder, useCluster, whoIs } from "./fixtures/setup.ts";
import { loadConfig } from "./index.ts";

const { cluster } = useCluster();
const anonymous = () => ({ server: cluster().config.server, ca: cluster().config.ca, namespace: "default" });
const accountOf = async (client) => (await whoIs(client)).username.split(":").at(-1);

async function tokensFor(...names) {
  const { client } = await cluster().namespace();
  return Promise.all(
    names.map(async (name) => {
      await client.create(ServiceAccount, { metadata: { name } });
      return (await client.subresource(ServiceAccount, name, "token", { verb: "create", body: {} })).status
        .token;
    }),
  );
}

test("a pod follows its rotating token, and keeps the last one while the file is away", async () => {
  const [first, second] = await tokensFor("first", "second");
  const folder = scratchFolder();
  writeFileSync(join(folder, "token"), first);
  writeFileSync(join(folder, "ca.crt"), cluster().config.ca);
  const { hostname, port } = new URL(cluster().config.server);
  const env = { KUBERNETES_SERVICE_HOST: hostname, KUBERNETES_SERVICE_PORT: port };
  const client = clientFor(await loadConfig({ env, serviceAccountFolder: folder }), { rereadMs: 0 });
  expect(await accountOf(client)).toBe("first");
  writeFileSync(join(folder, "token"), `${second}\r\n`);
  expect(await accountOf(client)).toBe("second");
  rmSync(join(folder, "token"));
  expect(await accountOf(client)).toBe("second");
});

test("after a 401 the token file is read again, for one more try", async () => {
  const [good] = await tokensFor("good");
  const token = join(scratchFolder(), "token");
  writeFileSync(token, "stale");
  const codes = [];
  const client = clientFor({ ...anonymous(), files: { token } }).derive({
    afterAttempt(_call, { code }) {
      if (codes.push(code) === 3) writeFileSync(token, good);
    },
  });
  await expect(whoIs(client)).rejects.toThrow(/does not accept the credentials.*log in again/);
  expect(await accountOf(client)).toBe("good");
  expect(codes).toEqual([401, 401, 401, 201]);
});

test("a new client certificate is used on a new connection, but half of one is not", async () => {
  const gateway = await startGateway(cluster().config);
  const folder = scratchFolder();
  const files = { cert: join(folder, "cert"), key: join(folder, "key") };
  const client = clientFor({ ...gateway.config, files }, { rereadMs: 0 });
  for (const name of ["old", "new"]) {
    const { cert, key } = await issueCertificate(gateway.authority, { name, lifetime: "1h" });
    writeFileSync(files.cert, cert);
    if (name === "new") await client.request({ path: "/version" });
    writeFileSync(files.key, key);
    await client.request({ path: "/version" });
  }
  expect([gateway.clientNames, gateway.sessions]).toEqual([["old", "old", "new"], 2]);
});

test("a CA file is read again after the server was not trusted", async () => {
  const { config } = await startGateway(cluster().config);
  const ca = join(scratchFolder(), "ca");
  writeFileSync(ca, cluster().config.ca);
  const client = clientFor({ ...config, files: { ca } });
  await expect(client.request({ path: "/livez/ping" })).rejects.toThrow(/not trusted/);
  writeFileSync(ca, config.ca);
  expect(await client.request({ path: "/livez/ping" })).toBe("ok");
});

test("a damaged key or token is reported and not shown", async () => {
  const damaged = (config) => whoIs(clientFor(config));
  await expect(damaged({ ...cluster().config, key: "secret" })).rejects.toThrow(/^(?!.*secret).*not usable/);
  await expect(damaged({ ...anonymous(), token: "secret\nb" })).rejects.toThrow(/^(?!.*secret).*line break/);
});

test("a kubeconfig's impersonation reaches the server whole", async () => {
  const impersonate = { user: "u", uid: "1", extra: { "example.com/Team": ["a", "b"] } };
  const { user: username, ...rest } = impersonate;
  expect(await whoIs(clientFor({ ...cluster().config, impersonate }))).toMatchObject({ username, ...rest });
});

describe("an exec plugin", () => {
  const apiVersion = "client.authentication.k8s.io/v1";
  const running = (script, settings, options) => {
    const exec = { apiVersion, command: process.execPath, args: ["-e", script], interactiveMode: "Never" };
    return clientFor({ ...anonymous(), exec: { ...exec, ...settings } }, options);
  };
  const printing = (status) =>
    `console.log(JSON.stringify(${JSON.stringify({ apiVersion, kind: "ExecCredential", status })}))`;

  /** A plugin that gives each status in turn, and logs what it was told. */
  function giving(statuses, settings) {
    const LOG = join(scratchFolder(), "log");
    const script = `const fs = require("fs"), { LOG, KUBERNETES_EXEC_INFO } = process.env;
      fs.appendFileSync(LOG, KUBERNETES_EXEC_INFO + "\\n");
      [${statuses.map((status) => `() => ${printing(status)}`).join()}][fs.readFileSync(LOG, "utf8").split("\\n").length - 2]()`;
    const runs = () =>
      readFileSync(LOG, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
    return { client: running(script, { env: { LOG }, ...settings }), runs };
  }

  test("runs once for many requests, and is told about the cluster", async () => {
    const [token] = await tokensFor("a");
    const { client, runs } = giving([{ token }], { provideClusterInfo: true, clusterExtension: { a: 1 } });
    await Promise.all([whoIs(client), whoIs(client), whoIs(client)]);
    expect(await accountOf(client)).toBe("a");
    const { server, ca } = cluster().config;
    const told = { server, "certificate-authority-data": btoa(ca), config: { a: 1 } };
    expect(runs()).toEqual([
      { apiVersion, kind: "ExecCredential", spec: { interactive: false, cluster: told } },
    ]);
  });

  test("runs again after a 401, and when its token has expired", async () => {
    const [a, b] = await tokensFor("a", "b");
    const { client } = giving([
      { token: "revoked" },
      { token: a, expirationTimestamp: "2020-01-01T00:00:00Z" },
      { token: b },
    ]);
    expect([await accountOf(client), await accountOf(client)]).toEqual(["a", "b"]);
  });

  test("can give a client certificate", async () => {
    const { cert, key } = cluster().config;
    const { client } = giving([{ clientCertificateData: cert, clientKeyData: key }]);
    expect((await whoIs(client)).username).toBe((await whoIs(cluster().client)).username);
  });

  test.each([
    [
      "is missing",
      "",
      { command: "/no/such/plugin", installHint: "Get it\nfrom us." },
      /not installed: Get it from us\.$/,
    ],
    [
      "fails",
      "console.error('session\\nexpired'); process.exit(3)",
      {},
      /code 3 \(session expired\): log in/,
    ],
    ["prints rubbish", "console.log('secret: [')", {}, /^(?!.*secret).*did not print an ExecCredential/],
    ["prints without end", "setInterval(() => console.log('x'.repeat(1e5)))", {}, /more than 1 MiB/],
    ["gives nothing", printing({}), {}, /neither a token nor/],
    [
      "answers in another version",
      printing({ token: "t" }),
      { apiVersion: `${apiVersion}beta1` },
      /answered in/,
    ],
    ["needs a terminal", "", { interactiveMode: "Always" }, /needs a terminal/],
  ])("that %s is reported in one line", async (_name, script, settings, message) => {
    const error = { name: "ConfigError", message: expect.stringMatching(message) };
    await expect(whoIs(running(script, settings))).rejects.toMatchObject(error);
  });

  test("that hangs is given up on", async () => {
    await expect(whoIs(running("setInterval(() => {}, 1000)", {}, { execMs: 200 }))).rejects.toThrow(
      /did not finish/,
    );
  });

  test("is ended when the client closes", async () => {
    const PID = join(scratchFolder(), "pid");
    const script =
      "require('fs').writeFileSync(process.env.PID, String(process.pid)); setInterval(() => {}, 1000)";
    const client = running(script, { env: { PID } });
    const waiting = whoIs(client);
    const pid = await eventually(() => Number(readFileSync(PID, "utf8")) || undefined);
    client.close();
    await expect(waiting).rejects.toThrow(/client is closed/);
    await eventually(() => expect(() => process.kill(pid, 0)).toThrow(/ESRCH/) ?? true);
  });
});
