import { posix } from "node:path";
import { TerminalError } from "../../../runtime/outcome.ts";
import { readiness } from "../../../runtime/readiness.ts";
import type { Stored } from "../../../wire/object.ts";
import { decodeText, oneLine } from "../../../wire/text.ts";
import { type KudoContext, type PipeFile, titleOf, type Work } from "../model.ts";
import type { Outcome } from "../plans/run.ts";
import { fieldAt, recordsAt } from "../render/manifests.ts";
import { WAITER } from "../render/pipe-pod.ts";
import type { Children } from "./children.ts";
import { endOf, launch } from "./one-off.ts";

/** What a Secret or ConfigMap holds. */
const MOST_BYTES = 2 ** 20;
/** A larger file would crowd the record, so it is not repaired. */
const MOST_KEPT = 64 * 1024;
const KEY = /^[\w.-]{1,253}$/;

function fail(message: string): never {
  throw new TerminalError("PipeFailed", message);
}

async function download(ctx: KudoContext, pod: Stored, path: string): Promise<Buffer> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  const { name, namespace } = pod.metadata;
  const { exitCode, stderr } = await ctx.client.exec(
    name,
    ["head", "-c", String(MOST_BYTES + 1), "--", path],
    {
      namespace,
      container: WAITER,
      onStdout(chunk: Uint8Array): void {
        size += chunk.length;
        if (size > MOST_BYTES) fail(`${path} is larger than 1 MiB, which a Pipe cannot store.`);
        chunks.push(chunk);
      },
    },
  );
  if (exitCode === 0) return Buffer.concat(chunks);
  const message = `Cannot read ${path} in Pod ${name}: ${oneLine(stderr) || `exit code ${exitCode}`}`;
  // Above 128 it was killed, as when its Pod is evicted.
  return exitCode > 128 ? Promise.reject(new Error(message)) : fail(message);
}

/** The keys and values of a file. The error never shows a line, which may be secret. */
export function entriesOf(
  { path, env }: Pick<PipeFile, "path" | "env">,
  content: Buffer,
): [string, Buffer][] {
  if (!env) return [[posix.basename(path), content]];
  const lines = decodeText(content, path).split(/\r?\n/);
  return lines.flatMap((line, at): [string, Buffer][] => {
    const text = line.trimStart();
    if (text === "" || text.startsWith("#")) return [];
    const key = text.slice(0, Math.max(0, text.indexOf("=")));
    if (!KEY.test(key)) fail(`Line ${at + 1} of ${path} is not NAME=value.`);
    return [[key, Buffer.from(text.slice(key.length + 1))]];
  });
}

function dataOf(file: PipeFile, content: Buffer): object {
  // Variables are read from a ConfigMap's `data` alone.
  const plain = file.env && file.target.kind === "ConfigMap";
  const entries = entriesOf(file, content).map(([key, value]) => [
    key,
    value.toString(plain ? "utf8" : "base64"),
  ]);
  return { [plain || file.target.kind === "Secret" ? "data" : "binaryData"]: Object.fromEntries(entries) };
}

/** Runs the Pod, stores its files, and deletes it. */
export async function pipe(
  children: Children,
  work: Extract<Work, { kind: "Pipe" }>,
  run: string,
): Promise<Outcome> {
  const title = titleOf(work.pod);
  const pod = await launch(children, work.pod, run, true);
  if (!pod) return { state: "IN_PROGRESS", message: `${title}: Waiting for an earlier one to go` };
  const { state, message } = readiness(pod);
  if (endOf(pod))
    return { state: "FATAL_ERROR", message: `${title} ended before its files were read: ${message}` };
  if (state !== "ready") {
    const [init] = recordsAt(pod, "status", "initContainerStatuses");
    const code = fieldAt(init, "lastState", "terminated", "exitCode");
    if (typeof code === "number")
      return { state: "ERROR", message: `${title}: Its init container exited with ${code}` };
    return { state: state === "failed" ? "ERROR" : "IN_PROGRESS", message: `${title}: ${message}` };
  }
  const outputs = [];
  for (const file of work.files) {
    const content = await download(children.ctx, pod, file.path);
    outputs.push({ object: { ...file.target, ...dataOf(file, content) }, kept: content.length <= MOST_KEPT });
  }
  for (const { object, kept } of outputs)
    await children.apply({ template: "", object }, kept ? run : undefined);
  await children.delete(work.pod);
  return { state: "COMPLETE" };
}
