// What `run` does once the operator is loaded. Like run-flags.ts, it needs neither commander nor esbuild.
import { connect } from "../client/index.ts";
import { installCrds } from "../packaging/install.ts";
import { crdsOf } from "../packaging/manifests.ts";
import { jsonLines } from "../runtime/log.ts";
import type { Operator } from "../runtime/operator.ts";
import { runProcess } from "../runtime/process.ts";
import { logLines } from "./format.ts";
import type { RunSettings } from "./run-flags.ts";
import { say } from "./terminal.ts";

/** Runs the operator until a signal stops it. */
export async function serve(operator: Operator, settings: RunSettings): Promise<void> {
  const { kubeconfig, context, namespaces, logLevel, logFormat } = settings;
  if (settings.installCrds) {
    const client = await connect({ kubeconfig, context });
    await installCrds(client, crdsOf(operator)).finally(() => client.close());
  }
  await runProcess(operator, {
    kubeconfig,
    context,
    namespaces,
    logLevel,
    log: logFormat === "json" ? jsonLines : (entry) => say(...logLines(entry)),
  });
}
