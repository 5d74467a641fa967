import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import type { ChannelEntry } from "./model.ts";
import { versionOf } from "./versions.ts";

/** Checks a channel's graph. Gives the head, and then the other entries by their nearness to it. */
export function orderChannel(channel: string, entries: readonly ChannelEntry[]): ChannelEntry[] {
  const refuse = (problem: string): SetpointError => new SetpointError(`The channel ${channel} ${problem}.`);
  const byName = new Map<string | undefined, ChannelEntry>();
  for (const entry of entries) {
    if (byName.has(entry.bundle.name)) throw refuse(`lists ${entry.bundle.name} twice: remove one`);
    byName.set(entry.bundle.name, entry);
  }
  const skipped = new Set(entries.flatMap((entry) => entry.skips ?? []));
  const replaced = new Set(entries.map((entry) => entry.replaces));
  const heads = entries.filter(({ bundle: { name } }) => !skipped.has(name) && !replaced.has(name));
  const cycle = cycleIn(byName, heads.length === 0);
  if (cycle) throw refuse(`has a cycle (${oneLine(cycle, 240)}): remove one of these edges`);
  const [head] = heads;
  if (!head) throw refuse("has no entries: add a bundle to it, or remove it");
  if (heads.length > 1)
    throw refuse(`has ${heads.length} heads (${namesOf(heads)}): let the newest replace or skip the others`);

  const chain = new Set<ChannelEntry>();
  for (let entry: ChannelEntry | undefined = head; entry; entry = byName.get(entry.replaces))
    chain.add(entry);
  const aside = entries.filter((entry) => !chain.has(entry));
  const stranded = aside.filter(({ bundle }) => !skipped.has(bundle.name));
  if (stranded.length > 0)
    throw refuse(`has no way from ${namesOf(stranded)} to its head: let a newer entry replace or skip it`);
  return aside.length === 0 ? [...chain] : interleave([...chain], aside);
}

/** Puts each entry that is only skipped before the first of the chain that is older. */
function interleave(chain: readonly ChannelEntry[], aside: readonly ChannelEntry[]): ChannelEntry[] {
  const waiting = aside
    .map((entry) => ({ entry, version: versionOf(entry.bundle.version) }))
    .sort((a, b) => a.version.compare(b.version));
  const ordered = chain.slice(0, 1);
  for (const entry of chain.slice(1)) {
    const version = versionOf(entry.bundle.version);
    for (let last = waiting.at(-1); last && last.version.compare(version) > 0; last = waiting.at(-1)) {
      ordered.push(last.entry);
      waiting.pop();
    }
    ordered.push(entry);
  }
  return [...ordered, ...waiting.reverse().map(({ entry }) => entry)];
}

/** OLM lets skips form a cycle, so they count only where they leave the channel without a head. */
function cycleIn(
  byName: ReadonlyMap<string | undefined, ChannelEntry>,
  headless: boolean,
): string | undefined {
  const successors = new Map<string | undefined, ChannelEntry>();
  for (const entry of headless ? byName.values() : []) {
    for (const name of [entry.replaces, ...(entry.skips ?? [])]) successors.set(name, entry);
  }
  const seen = new Set<ChannelEntry>();
  for (const start of byName.values()) {
    const trail: ChannelEntry[] = [];
    let entry: ChannelEntry | undefined = start;
    while (entry && !seen.has(entry)) {
      seen.add(entry);
      trail.push(entry);
      entry = headless ? successors.get(entry.bundle.name) : byName.get(entry.replaces);
    }
    if (!entry || !trail.includes(entry)) continue;
    const names = [...trail.slice(trail.indexOf(entry)), entry].map(({ bundle }) => bundle.name);
    return (headless ? names.reverse() : names).join(" follows ");
  }
  return undefined;
}

function namesOf(entries: readonly ChannelEntry[]): string {
  return oneLine(entries.map(({ bundle }) => bundle.name).join(", "), 200);
}
