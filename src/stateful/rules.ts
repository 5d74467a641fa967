import type { CelRule } from "../schema/node.ts";

/** A rule for a resource whose name begins those of Services and Pods. */
export function nameRule(longest: number): CelRule {
  return {
    rule: `self.metadata.name.size() <= ${longest} && self.metadata.name.matches('^[a-z][-a-z0-9]*$')`,
    message: `the name must start with a letter, have no dot and be at most ${longest} characters, to fit in DNS names`,
  };
}

/** A rule that `spec.storage.size` does not fall. A rise that `status.volumeSize` shows was not granted can be taken back. */
export function volumeRule(): CelRule {
  const reaches = (floor: string): string =>
    `!quantity(self.spec.storage.size).isLessThan(quantity(${floor}))`;
  return {
    rule: `self.spec.storage.size == oldSelf.spec.storage.size || ${reaches("oldSelf.spec.storage.size")} || has(self.status) && has(self.status.volumeSize) && ${reaches("self.status.volumeSize")}`,
    message: "a volume cannot shrink",
    fieldPath: ".spec.storage.size",
  };
}
