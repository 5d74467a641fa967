// The process in which `dev` runs one version of the operator.
import { crdsOf, rbacOf } from "../../packaging/manifests.ts";
import type { LogLevel } from "../../runtime/log.ts";
import { borrowedKinds, hasWebhooks } from "../../runtime/operator.ts";
import { runProcess } from "../../runtime/process.ts";
import type { WebhookServing } from "../../webhooks/options.ts";
import { crdOf } from "../../webhooks/registration/configurations.ts";
import { registeredName } from "../../webhooks/registration/names.ts";
import { messageOf } from "../../wire/errors.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { logLines, recordLines } from "../format.ts";
import { evaluate } from "../load/evaluate.ts";
import { exitAfter, print, say } from "../terminal.ts";

export interface Job {
  readonly bundle: string;
  readonly entry: string;
  /** Where the ServiceAccount lives. */
  readonly namespace: string;
  readonly scope?: readonly string[];
  readonly logLevel: LogLevel;
  readonly webhooks: WebhookServing;
}

/** What the cluster needs before this version can start. */
export interface Needs {
  readonly name: string;
  readonly crds: readonly UnknownObject[];
  /** Other operators' CRDs, which it reads. */
  readonly borrowed: readonly UnknownObject[];
  readonly rbac: readonly UnknownObject[];
  /** The name under which it will register webhooks, if it has any. */
  readonly registers?: string;
  /** The files and folders that it declares for its image, from its own file. */
  readonly files: readonly string[];
}

export type Report = { readonly needs: Needs } | { readonly started: true } | { readonly error: string };

function report(message: Report): Promise<unknown> {
  return new Promise((sent) => process.send?.(message, undefined, undefined, sent));
}

async function work({ bundle, entry, namespace, scope, logLevel, webhooks }: Job): Promise<void> {
  // Only an idle event loop reveals a top-level await that cannot finish.
  process.channel?.unref();
  const operator = await evaluate(bundle, entry);
  process.channel?.ref();
  const granted = new Promise<string>((resolve) => process.once("message", resolve));
  // The name keeps it apart from a real install, and from another `dev`, on the same cluster.
  const name = `${operator.name}-dev-${process.ppid}`;
  const rbac = rbacOf(operator, { namespace, name, scope, webhooks });
  const registers =
    hasWebhooks(operator) && !webhooks.skip ? registeredName(operator.name, scope) : undefined;
  const borrowed = borrowedKinds(operator).flatMap((kind) => crdOf(kind, operator.name, operator.name));
  const files = operator.image?.files ?? [];
  await report({ needs: { name: operator.name, crds: crdsOf(operator), borrowed, rbac, registers, files } });
  await runProcess(operator, {
    kubeconfig: await granted,
    namespaces: scope,
    logLevel,
    webhooks,
    log(line): void {
      // The reconcile's own line says all of this but a stack trace.
      const repeats = ["Reconciled", "Reconcile failed"].includes(line.message) && !line.stack;
      if (!repeats) say(...logLines(line));
    },
    onReconcile: (record) => recordLines(record).forEach(print),
    onStarted: () => void report({ started: true }),
  });
}

// If `dev` is killed outright, nobody else will end this process.
process.once("disconnect", () => process.exit(1));
await exitAfter(() =>
  work(JSON.parse(process.argv[2] ?? "") as Job).catch(async (error: unknown) => {
    await report({ error: messageOf(error) });
  }),
);
