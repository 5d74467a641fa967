// The projects that `init` starts for an engine.
import { basename, resolve } from "node:path";
import type { Scaffold, ScaffoldOptions } from "../../engines/files/index.ts";
import { namesOf, requireLabel } from "../../schema/crd.ts";
import { messageOf } from "../../wire/errors.ts";
import { UsageError } from "../terminal.ts";

export interface InitFlags {
  readonly helm?: string;
  readonly ansible?: boolean;
  readonly kudo?: boolean;
  readonly hook?: boolean;
  readonly group?: string;
  readonly apiVersion?: string;
  readonly kind?: string;
}

const FLAGS = ["helm", "ansible", "kudo", "hook"] as const;
type Flag = (typeof FLAGS)[number];

const SCAFFOLDS: Record<Flag, (options: ScaffoldOptions) => Promise<Scaffold>> = {
  helm: async (options) => (await import("../../engines/helm/scaffold.ts")).scaffoldHelm(options),
  ansible: async (options) => (await import("../../engines/ansible/scaffold.ts")).scaffoldAnsible(options),
  kudo: async (options) => (await import("../../engines/kudo/scaffold.ts")).scaffoldKudo(options),
  hook: async (options) => (await import("../../engines/hooks/scaffold.ts")).scaffoldHooks(options),
};

/** The engine's files, or `undefined` if the flags ask for TypeScript. */
export async function engineScaffold(name: string, flags: InitFlags): Promise<Scaffold | undefined> {
  const [flag, other] = FLAGS.filter((each) => flags[each] !== undefined);
  if (other) throw new UsageError(`--${flag} and --${other} do not go together: choose one.`);
  if (!flag) {
    if ((flags.group ?? flags.apiVersion ?? flags.kind) === undefined) return undefined;
    throw new UsageError("--group, --api-version and --kind are for --helm, --ansible, --kudo and --hook.");
  }
  const { helm: chart, group = "example.com", apiVersion: version = "v1alpha1" } = flags;
  if (chart === "") throw new UsageError("--helm is empty: give a chart's folder or archive.");
  const chartName = chart && basename(resolve(chart)).replace(/(-v?\d+\.\d.*)?\.(tgz|tar\.gz)$/, "");
  const kind = flags.kind ?? kindFrom(chartName ?? name.replace(/-?operator$/, ""));
  try {
    namesOf({ group, kind });
    requireLabel("api-version", version);
  } catch (error) {
    throw new UsageError(`--${messageOf(error)}.`);
  }
  return SCAFFOLDS[flag]({ name, group, version, kind, chart });
}

function kindFrom(name: string): string {
  const words = name.match(/[A-Za-z][A-Za-z0-9]*/g) ?? ["App"];
  return words
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join("")
    .slice(0, 59);
}

/** What any engine's project has, unless its scaffold or the folder has its own. */
export function engineProjectFiles(name: string): Scaffold {
  const readme = `# ${name}

A Kubernetes operator that runs on Setpoint.

\`\`\`sh
setpoint dev                     # run it on a local control plane, with samples/ applied
setpoint verify                  # look for bugs, by replaying it under faults
setpoint run . --install-crds    # run it against the cluster that kubectl uses
setpoint manifests .             # print its CRDs, RBAC and Deployment
\`\`\`
`;
  return { "README.md": readme, ".gitignore": "*.tar\n" };
}
