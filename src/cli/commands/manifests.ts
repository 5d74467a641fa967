import { Console } from "node:console";
import { manifestsOf, PARTS } from "../../packaging/manifests.ts";
import { readsAllSecrets } from "../../packaging/rbac.ts";
import { stringifyJson } from "../../wire/json.ts";
import { writeYaml } from "../../wire/yaml.ts";
import { listOf, oneOf } from "../flags.ts";
import { type InstallFlags, installOptions } from "../install-flags.ts";
import { loadOperator } from "../load/load.ts";
import { say, UsageError } from "../terminal.ts";
import { checkAgainst, requireValidRules } from "./manifests-check.ts";

export interface ManifestsFlags extends InstallFlags {
  readonly only?: readonly string[];
  readonly checkAgainst?: string;
  readonly skipRuleCheck?: boolean;
  readonly output?: string;
}

export async function manifests(path: string, flags: ManifestsFlags): Promise<void> {
  const output = oneOf("--output", flags.output ?? "yaml", ["yaml", "json"]);
  if (flags.checkAgainst === "")
    throw new UsageError("--check-against is empty: give the last release's manifests or operator.");
  const only = flags.only ? listOf(flags.only).map((part) => oneOf("--only", part, PARTS)) : PARTS;
  const options = installOptions(flags);
  const { image, scope } = options;

  // What the author's code logs as it loads must not end up among the manifests.
  globalThis.console = new Console(process.stderr);
  const operator = await loadOperator(path);
  if (only.includes("crds") && !flags.skipRuleCheck) requireValidRules(operator);
  if (flags.checkAgainst !== undefined) return checkAgainst(operator, flags.checkAgainst, flags.output);
  const items = manifestsOf(operator, { ...options, only });

  if (only.includes("rbac") && readsAllSecrets(operator, scope)) {
    say(
      `warning: ${operator.name} will be able to read every Secret in the cluster. Limit it with --watch-namespace <names>.`,
    );
  }
  if (only.includes("deployment") && image === undefined) {
    say(`warning: The Deployment uses the image ${operator.name}:latest. Name yours with --image.`);
  }
  process.stdout.write(
    output === "yaml" ? writeYaml(items) : `${stringifyJson({ apiVersion: "v1", kind: "List", items }, 2)}\n`,
  );
}
