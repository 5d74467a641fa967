// Tells from what a file holds which engines it is for.
import { SetpointError } from "../wire/errors.ts";
import { isRecord } from "../wire/object.ts";
import { type Project, type Source, shownFile } from "./files/index.ts";
import { isHookController, isKudoPackage } from "./files/locate.ts";
import type { EngineName } from "./files/settings.ts";

const ANSIBLE_KEYS = ["role", "playbook"];

function engineOfWatch(watch: Source): EngineName {
  const { value } = watch;
  if (!isRecord(value)) return watch.refuse("is not a watch: give a mapping with group, version and kind");
  const ansible = ANSIBLE_KEYS.find((key) => value[key] !== undefined);
  if (value.chart !== undefined && ansible) watch.refuse(`has both a chart and a ${ansible}: keep one`);
  if (value.chart !== undefined) return "helm";
  if (ansible) return "ansible";
  return watch.refuse(
    `has no chart, role or playbook among its keys (${Object.keys(value).join(", ")}): add one`,
  );
}

function refuseTwins(watches: readonly Source[]): void {
  const seen = new Set<string>();
  for (const watch of watches) {
    const [group, kind] = [watch.at("group").value ?? "", watch.at("kind").value];
    if (typeof group !== "string" || typeof kind !== "string") continue;
    if (seen.has(`${kind}.${group}`)) watch.refuse(`is the second watch of ${kind}: keep one`);
    seen.add(`${kind}.${group}`);
  }
}

/** Each engine's share of the file. */
export function sharesOf({ file, documents }: Project): Map<EngineName, Source[]> {
  const [first, second] = documents;
  if (documents.some(isHookController)) return new Map([["hooks", [...documents]]]);
  if (first && isKudoPackage(first)) {
    second?.refuse("follows a KUDO package's operator.yaml: move it to a file of its own");
    return new Map([["kudo", [first]]]);
  }
  const watches = first && Array.isArray(first.value) ? documents.flatMap((each) => each.items()) : [];
  if (watches.length === 0) {
    throw new SetpointError(
      `${shownFile(file)} holds no operator: give a watches.yaml with at least one watch, a KUDO operator.yaml, or Metacontroller's controllers.`,
    );
  }
  const shares = new Map<EngineName, Source[]>();
  for (const watch of watches) {
    const engine = engineOfWatch(watch);
    shares.set(engine, [...(shares.get(engine) ?? []), watch]);
  }
  refuseTwins(watches);
  return shares;
}
