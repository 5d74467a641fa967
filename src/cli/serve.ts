// What `run` does once the operator is loaded. Like the flags, it needs neither commander nor esbuild.
import { connect } from "../client/index.ts";
import { installCrds } from "../packaging/install.ts";
import { crdsOf } from "../packaging/manifests.ts";
import type { Operator } from "../runtime/operator.ts";
import { runProcess } from "../runtime/process.ts";
import { tuneEngine } from "./engine.ts";
import type { RunSettings } from "./run-flags/index.ts";

/** Runs the operator until a signal stops it. */
export async function serve(operator: Operator, settings: RunSettings): Promise<void> {
  tuneEngine();
  const { kubeconfig, context } = settings;
  if (settings.installCrds) {
    const client = await connect({ kubeconfig, context });
    await installCrds(client, crdsOf(operator, settings.home ?? client.namespace)).finally(() =>
      client.close(),
    );
  }
  await runProcess(operator, settings);
}
