import { join } from "node:path";
import { connect } from "../../client/index.ts";
import { isDnsSubdomain } from "../../wire/names.ts";
import type { Found } from "../import/crd.ts";
import { applyPlan, generatedIn } from "../import/folder.ts";
import { crdsInCluster } from "../import/from-cluster.ts";
import { crdsInFiles } from "../import/from-files.ts";
import { INDEX } from "../import/index-file.ts";
import { fileNameOf } from "../import/kind-file.ts";
import { planImport } from "../import/plan.ts";
import { print, say, UsageError } from "../terminal.ts";

export interface ImportFlags {
  readonly out: string;
  readonly filename?: readonly string[];
  readonly fromCluster?: boolean;
  readonly all?: boolean;
  readonly kubeconfig?: string;
  readonly context?: string;
}

export async function importKinds(sources: readonly string[], flags: ImportFlags): Promise<void> {
  const { out, filename = [] } = flags;
  if (flags.fromCluster && filename.length > 0)
    throw new UsageError("--filename does not go with --from-cluster.");
  if (!out) throw new UsageError("--out is empty: name a folder, such as kinds.");
  const found = await (flags.fromCluster
    ? fromCluster(sources, flags)
    : fromFiles([...sources, ...filename], flags));
  const earlier = generatedIn(out);
  const plan = planImport(found, earlier);
  applyPlan(out, plan, earlier);

  for (const entry of plan.entries.filter((each) => plan.write.has(fileNameOf(each))))
    print(`${join(out, fileNameOf(entry))}: ${entry.names.join(", ")}`);
  print(join(out, INDEX));
  say(
    ...plan.remove.map((name) => `Removed ${join(out, name)}: its version is no longer served.`),
    ...plan.notes,
  );
}

function fromFiles(paths: readonly string[], flags: ImportFlags): Promise<Found[]> {
  const stray = (["all", "kubeconfig", "context"] as const).find((flag) => flags[flag] !== undefined);
  if (stray) throw new UsageError(`--${stray} is for a cluster: add --from-cluster, or leave it out.`);
  if (paths.length === 0)
    throw new UsageError('Nothing to import: give files, folders or "-", or use --from-cluster.');
  return crdsInFiles(paths);
}

async function fromCluster(
  names: readonly string[],
  { all = false, kubeconfig, context }: ImportFlags,
): Promise<Found[]> {
  if (all === names.length > 0)
    throw new UsageError("With --from-cluster, give either CRDs' names and groups, or --all.");
  const wrong = names.find((name) => !isDnsSubdomain(name));
  if (wrong !== undefined) {
    throw new UsageError(
      `${JSON.stringify(wrong)} is not a CRD's name or a group: give one such as widgets.example.com or example.com.`,
    );
  }
  const client = await connect({ kubeconfig, context });
  return crdsInCluster(client, names).finally(() => client.close());
}
