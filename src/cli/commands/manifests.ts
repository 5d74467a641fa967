import { Console } from "node:console";
import { manifestsOf, PARTS } from "../../packaging/manifests.ts";
import { readsAllSecrets } from "../../packaging/rbac.ts";
import { writeYaml } from "../../wire/yaml.ts";
import { listOf, oneOf } from "../flags.ts";
import { installOptions } from "../install-flags.ts";
import { loadOperator } from "../load/load.ts";
import { outputOf, printData, printerFor } from "../output.ts";
import { say, UsageError } from "../terminal.ts";
import { checkAgainst, requireValidRules } from "./manifests-check.ts";
import { type FormatFlags, formatOf, writeFormat } from "./manifests-formats.ts";

export interface ManifestsFlags extends FormatFlags {
  readonly skipRuleCheck?: boolean;
}

export async function manifests(path: string, flags: ManifestsFlags): Promise<void> {
  const format = formatOf(flags);
  const output = outputOf(flags);
  if (flags.checkAgainst === "")
    throw new UsageError("--check-against is empty: give the last release's manifests or operator.");
  const only = flags.only ? listOf(flags.only).map((part) => oneOf("--only", part, PARTS)) : PARTS;
  const options = installOptions(flags);
  const { image, scope } = options;

  // What the author's code logs as it loads must not end up among the manifests.
  globalThis.console = new Console(process.stderr);
  const operator = await loadOperator(path);
  if (only.includes("crds") && !flags.skipRuleCheck) requireValidRules(operator);
  if (flags.checkAgainst !== undefined) return checkAgainst(operator, flags.checkAgainst, printerFor(flags));

  if (only.includes("rbac") && format !== "bundle" && readsAllSecrets(operator, scope)) {
    say(
      `warning: ${operator.name} will be able to read every Secret in the cluster. Limit it with --watch-namespace <names>.`,
    );
  }
  if (only.includes("deployment") && image === undefined) {
    say(`warning: The Deployment uses the image ${operator.name}:latest. Name yours with --image.`);
  }
  if (format !== "yaml") return writeFormat(format, operator, path, { ...options, only }, flags);
  const items = manifestsOf(operator, { ...options, only });
  if (output === "json") printData(output, { apiVersion: "v1", kind: "List", items });
  else process.stdout.write(writeYaml(items));
}
