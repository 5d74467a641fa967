import { once } from "node:events";
import { createServer } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { folderWith } from "../../../src/cli/fixtures/cli.ts";
import { Caller } from "../../../src/engines/hooks/protocol/caller.ts";
import { HookProgram } from "../../../src/engines/hooks/protocol/program.ts";
import { eventually } from "../../../src/testing/index.ts";
import { createAuthority, issueCertificate } from "../../../src/wire/certificates.ts";
import { serveHooks } from "./fixtures/server.ts";

const { signal } = new AbortController();
const hookAt = (url, more = {}) => ({ name: "sync", url: new URL(url), timeout: 60_000, ...more });

const PROGRAM = `
import { createServer } from "node:http";
console.log("x".repeat(100_000));
createServer((request, response) => {
  if (request.url === "/die") process.exit(3);
  while (request.url === "/spin");
  response.end(JSON.stringify({ pid: process.pid, args: process.argv.slice(2) }));
}).listen(process.env.PORT, process.env.HOST);`;

function served(command) {
  const program = new HookProgram(command, folderWith({ "hook.mjs": PROGRAM }));
  const stopping = new AbortController();
  const lines = [];
  program.serve({ signal: stopping.signal, log: { info: (_, { line }) => lines.push(line), error() {} } });
  onTestFinished(() => stopping.abort());
  const caller = new Caller({ program, maxBytes: 1000 });
  return {
    stopping,
    lines,
    call: (path, more?) => caller.call(hookAt(`http://localhost${path}`, more), {}, signal),
  };
}

function isGone(pid) {
  try {
    return !process.kill(pid, 0);
  } catch {
    return true;
  }
}

test("a hook's program gets its words as they are, is started again if it dies or spins, and ends with the operator", async () => {
  const { call, stopping, lines } = served(["node", "hook.mjs", "$HOME; a b"]);
  const first = await call("/");
  expect(first.args).toEqual(["$HOME; a b"]);
  expect(await eventually(() => lines[0])).toHaveLength(4096);
  await expect(call("/die")).rejects.toMatchObject({ reason: "HookUnreachable" });
  const second = await eventually(() => call("/"));
  await expect(call("/spin", { timeout: 100 })).rejects.toMatchObject({ reason: "HookTimedOut" });
  const third = await call("/");
  const pids = [first.pid, second.pid, third.pid];
  expect(new Set(pids).size).toBe(3);
  stopping.abort();
  await eventually(() => pids.every(isGone));
});

test.for([
  [["./absent"], "cannot be started (ENOENT). Check hooks.command."],
  [["node", "absent.mjs"], "ended with code 1. See the operator's log."],
])("the program %j fails its calls with the cause", async ([command, message]) => {
  await expect(served(command).call("/")).rejects.toThrow(message);
});

test("another origin keeps the URL's path, and a BOM and a large integer are read", async (context) => {
  const { origin } = await serveHooks(context, {
    "sync?a=1": () => (response) => response.end('\uFEFF{"n":9007199254740993}'),
  });
  const caller = new Caller({ origin: new URL(origin), maxBytes: 1000 });
  const { n } = await caller.call(hookAt("http://localhost/sync?a=1"), {}, signal);
  expect(String(n)).toBe("9007199254740993");
});

test("an https hook must be trusted, and its URL's password stays out of the error", async () => {
  const authority = await createAuthority({ name: "test", lifetime: "1h" });
  const identity = await issueCertificate(authority, { name: "hook", lifetime: "1h", hosts: ["127.0.0.1"] });
  const server = createServer(identity, ({ headers }, response) =>
    response.end(JSON.stringify(headers.authorization)),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const url = `https://me:hunter2@127.0.0.1:${server.address().port}/sync`;
  const caller = new Caller({ maxBytes: 1000 });
  expect(await caller.call(hookAt(url, { ca: authority.cert }), {}, signal)).toBe(
    `Basic ${btoa("me:hunter2")}`,
  );
  await expect(caller.call(hookAt(url), {}, signal)).rejects.toThrow(
    /^The sync hook at 127\.0\.0\.1 cannot be reached \(UNABLE_TO\w+\)\. Give its authority as caBundle\.inline\.$/,
  );
});
