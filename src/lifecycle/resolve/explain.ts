import { oneLine } from "../../wire/text.ts";
import { apiName, type CatalogIndex, type Requirement, releaseName } from "../catalog/model.ts";
import { partsOf } from "../catalog/properties.ts";
import { versionOf } from "../catalog/versions.ts";
import type { Obstacle } from "./request.ts";
import type { DeadEnd, Member, Need } from "./solver.ts";

/** The chain of needs that led to the dead end, and what to do about it. */
export function explain(deadEnd: DeadEnd, catalogs: readonly CatalogIndex[]): Obstacle {
  if (deadEnd.kind === "absent") return absent(deadEnd.need, catalogs);
  if (deadEnd.kind === "flawed") {
    const { of } = deadEnd.need;
    const remedy = "ask its publisher to correct it, or choose another version";
    return { reason: `${subject(of)} has a CEL rule that ${deadEnd.flaw}`, remedy };
  }
  const { member } = deadEnd;
  if (deadEnd.kind === "ruledOut")
    return { reason: `${subject(member)} ${deadEnd.obstacle.reason}`, remedy: deadEnd.obstacle.remedy };
  const { other } = deadEnd;
  const name = other.release.package;
  const asker = rootOf(member);
  const another = `choose another version of ${(!asker.installed ? asker : other).release.package}`;
  if (deadEnd.kind === "sameApi") {
    const { kind, group } = deadEnd.api;
    return {
      reason: `${subject(member)} provides ${kind}.${group}, as ${!other.installed ? "" : "the installed "}${releaseName(other.release)} does`,
      remedy: !other.installed ? another : `uninstall ${name} first, since an API has one provider`,
    };
  }
  if (!member.serves)
    return {
      reason: `${releaseName(other.release)} is installed already`,
      remedy: "upgrade that installation",
    };
  const wanted = chain(member.serves);
  if (other.installed) {
    const remedy = `move ${name} to a version that fits first, or ${another}`;
    return { reason: `${wanted}, but ${releaseName(other.release)} is installed`, remedy };
  }
  if (other.serves) return { reason: `${wanted}, but ${chain(other.serves)}`, remedy: another };
  return {
    reason: `${wanted}, which ${releaseName(other.release)} would not meet`,
    remedy: !asker.installed ? another : `upgrade or uninstall ${asker.release.package} first`,
  };
}

function absent(need: Need, catalogs: readonly CatalogIndex[]): Obstacle {
  const { requirement, of } = need;
  if (of.installed) {
    const remedy = `upgrade or uninstall ${of.release.package} first`;
    return { reason: `${chain(need)}, which nothing would provide any more`, remedy };
  }
  const name = "package" in requirement ? requirement.package : undefined;
  const broken = name === undefined ? undefined : brokenIn(catalogs, name);
  if (broken) return { reason: `${chain(need)}, which ${broken.reason}`, remedy: broken.remedy };
  const [highest] = catalogs
    .flatMap((catalog) => catalog.packages.get(name ?? "")?.channels ?? [])
    .flatMap(({ entries }) => entries.map(({ bundle }) => versionOf(bundle.version)))
    .sort((a, b) => b.compare(a));
  const newest = highest ? ` (the newest is ${highest.raw})` : "";
  return {
    reason: `${chain(need)}, which no catalog has${newest}`,
    remedy: "add a catalog that has it, or install it first",
  };
}

/** Why a catalog that lists the package left it out. */
export function brokenIn(catalogs: readonly CatalogIndex[], name: string): Obstacle | undefined {
  for (const catalog of catalogs) {
    const problem = catalog.problems.find((each) => each.package === name);
    if (!problem) continue;
    const reason = `is invalid in the catalog ${catalog.name} (${problem.message.replace(/\.$/, "")})`;
    return { reason, remedy: "have the catalog corrected, or use another" };
  }
  return undefined;
}

function rootOf(member: Member): Member {
  return member.serves ? rootOf(member.serves.of) : member;
}

/** The member as the subject of what is said next, after how it came to be wanted. */
function subject({ release, serves, installed }: Member): string {
  if (serves) return `${chain(serves)}, and ${releaseName(release)}`;
  return `${installed ? "the installed " : ""}${releaseName(release)}`;
}

function chain({ of, requirement }: Need): string {
  const said = requirement.failureMessage ? ` ("${requirement.failureMessage}")` : "";
  return `${subject(of)} needs ${oneLine(wantOf(requirement), 240)}${said}`;
}

function wantOf(requirement: Requirement): string {
  if ("api" in requirement) return `the API ${apiName(requirement.api)}`;
  if ("package" in requirement) return `${requirement.package} ${requirement.range}`;
  return `a bundle that ${traitOf(requirement, false)}`;
}

function traitOf(requirement: Requirement, nested: boolean): string {
  if ("api" in requirement) return `provides ${apiName(requirement.api)}`;
  if ("package" in requirement) return `is ${requirement.package} ${requirement.range}`;
  if ("cel" in requirement) return `meets the rule ${requirement.cel}`;
  const [kind, parts] = partsOf(requirement);
  const traits = parts.map((part) => traitOf(part, true));
  if (kind === "not") return `is not one that ${traits.join(" or ")}`;
  const text = traits.join(kind === "all" ? " and " : " or ") || "meets an empty constraint";
  return nested && parts.length > 1 ? `(${text})` : text;
}
