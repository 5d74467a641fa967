import { SetpointError } from "../../wire/errors.ts";
import { isDnsLabel } from "../../wire/names.ts";
import { oneLine } from "../../wire/text.ts";
import type { Bundle } from "./bundle.ts";

const MEANINGS = {
  AllNamespaces: "all namespaces",
  OwnNamespace: "its own namespace",
  SingleNamespace: "one other namespace",
  MultiNamespace: "several namespaces",
} as const;

export type InstallMode = keyof typeof MEANINGS;

/** The modes that the bundle supports, widest first. */
export function installModes({ csv }: Bundle): InstallMode[] {
  return (Object.keys(MEANINGS) as InstallMode[]).filter((mode) =>
    csv.spec.installModes.some(({ type, supported }) => type === mode && supported),
  );
}

/**
 * The namespaces that the operator will watch, sorted; none means all. If none are asked for,
 * it is all where the bundle allows that, and else its own. Throws if the bundle cannot watch them.
 */
export function targetsOf(bundle: Bundle, namespace: string, asked?: readonly string[]): string[] {
  const modes = installModes(bundle);
  const usual = modes.includes("AllNamespaces") ? [] : [namespace];
  const targets = [...new Set(asked ?? usual)].sort();
  const wrong = [namespace, ...targets].find((name) => !isDnsLabel(name));
  if (wrong !== undefined)
    throw new SetpointError(
      `"${oneLine(wrong)}" cannot name a namespace: use lowercase letters, digits and "-".`,
    );
  const lacking = modesFor(namespace, targets).find((mode) => !modes.includes(mode));
  if (!lacking) return targets;
  const remedy = modes.length
    ? `have it watch ${modes.map((mode) => `${MEANINGS[mode]} (${mode})`).join(" or ")}`
    : "mark a mode as supported in its CSV's installModes";
  throw new SetpointError(`${bundle.name} cannot watch ${MEANINGS[lacking]} (${lacking}): ${remedy}.`);
}

/** The modes that it takes to watch these namespaces. */
export function modesFor(namespace: string, targets: readonly string[]): InstallMode[] {
  if (targets.length === 0) return ["AllNamespaces"];
  const own: InstallMode[] = targets.includes(namespace) ? ["OwnNamespace"] : [];
  if (targets.length > 1) return ["MultiNamespace", ...own];
  return own.length > 0 ? own : ["SingleNamespace"];
}
