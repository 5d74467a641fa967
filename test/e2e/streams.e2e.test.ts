import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { buffer, text } from "node:stream/consumers";
import { ConnectionError } from "setpoint/client";
import { expect, test } from "vitest";
import { e2eCluster, playground } from "./fixtures/pods.ts";

const cluster = await e2eCluster();
const sha = (bytes) => createHash("sha256").update(bytes).digest("hex");

test("exec passes arguments as they are, and gives both outputs and the exit code", async () => {
  const { client, run, sh } = await playground(cluster);
  await run("a");
  const words = ["two words", "", "$HOME;&=?#%20+", "ünï\ncode"];
  expect((await client.exec("a", ["printf", "[%s]", ...words])).stdout).toBe(
    words.map((word) => `[${word}]`).join(""),
  );
  expect(await sh("a", "echo out; echo err >&2; exit 7")).toEqual({
    exitCode: 7,
    stdout: "out\n",
    stderr: "err\n",
  });

  await expect(client.exec("a", ["no-such-program"])).rejects.toThrow(/could not run in Pod "a".*not found/);
  await expect(client.exec("absent", ["true"])).rejects.toMatchObject({ reason: "NotFound" });
  await expect(client.exec("a", ["true"], { container: "other" })).rejects.toThrow("other is not valid");
  await expect(client.exec("a", [])).rejects.toThrow("needs a program");
  await expect(client.derive({ dryRun: true }).exec("a", ["true"])).rejects.toThrow("no dry run");
  const nobody = client.derive({ impersonate: { user: "nobody" } });
  await expect(nobody.exec("a", ["true"])).rejects.toMatchObject({ code: 403 });
  const stop = new AbortController();
  const onStdout = () => stop.abort(new Error("Enough."));
  await expect(
    client.exec("a", ["sh", "-c", "echo; sleep 1000"], { signal: stop.signal, onStdout }),
  ).rejects.toThrow("Enough.");
});

test("megabytes go through exec and a forwarded port whole, however slowly they are read", async () => {
  const { client, run } = await playground(cluster);
  await run("a");
  const bytes = randomBytes(8 * 2 ** 20);
  expect(
    (await client.exec("a", ["sh", "-c", "tee /tmp/big | sha256sum"], { stdin: bytes })).stdout,
  ).toContain(sha(bytes));
  const chunks = [];
  const onStdout = (chunk) => new Promise((resolve) => setImmediate(resolve, chunks.push(chunk)));
  await client.exec("a", ["cat", "/tmp/big"], { onStdout });
  expect(sha(Buffer.concat(chunks))).toBe(sha(bytes));

  const port = await client.portForward("a", 8080);
  port.write("GET /big HTTP/1.0\r\n\r\n");
  expect(sha((await buffer(port)).subarray(-bytes.length))).toBe(sha(bytes));
  const idle = await client.portForward("a", 8080);
  await once(idle.setNoDelay().setKeepAlive().setTimeout(1), "timeout");
  idle.destroy();
  await expect(text(await client.portForward("a", 9))).rejects.toThrow(ConnectionError);

  async function* failing() {
    yield "half";
    throw new Error("The disk broke.");
  }
  await expect(client.exec("a", ["cat"], { stdin: failing() })).rejects.toThrow("The disk broke.");
});

test("a log can be read, cut to its tail, and followed until the container ends", async () => {
  const { client, run, sh } = await playground(cluster);
  await run("a", { script: "echo one; echo 'twö {'; until [ -e /tmp/go ]; do sleep 0.1; done; echo three" });
  const lines = [];
  const following = client.followLogs("a", {}, (line) => lines.push(line));
  await expect.poll(() => lines.length, { timeout: 60_000 }).toBe(2);
  expect(await client.logs("a")).toBe("one\ntwö {\n");
  expect(await client.logs("a", { tailLines: 1, timestamps: true })).toMatch(/^\d{4}-\S+ twö \{\n$/);
  await sh("a", "touch /tmp/go").catch(() => "the container may end first");
  await following;
  expect(lines).toEqual(["one", "twö {", "three"]);
});
