import type { Api, CatalogIndex, Release, Requirement } from "../catalog/model.ts";
import { partsOf } from "../catalog/properties.ts";
import { kubeVersionOf } from "../catalog/versions.ts";
import { type Choice, type Obstacle, type Surroundings, Unsatisfiable } from "./request.ts";
import { isTie, sameApi, type Universe } from "./universe.ts";

/** A release in the set that is being built. */
export interface Member<C extends CatalogIndex = CatalogIndex> {
  readonly release: Release;
  readonly installed?: boolean;
  readonly choice?: Choice<C>;
  /** What it was chosen for. */
  readonly serves?: Need<C> | undefined;
}

export interface Need<C extends CatalogIndex = CatalogIndex> {
  readonly of: Member<C>;
  readonly requirement: Requirement;
}

/** Where the most preferred choices came to nothing. */
export type DeadEnd =
  | { readonly kind: "absent"; readonly need: Need }
  | { readonly kind: "flawed"; readonly need: Need; readonly flaw: string }
  | { readonly kind: "ruledOut"; readonly member: Member; readonly obstacle: Obstacle }
  | { readonly kind: "samePackage"; readonly member: Member; readonly other: Member }
  | { readonly kind: "sameApi"; readonly member: Member; readonly other: Member; readonly api: Api };

interface Failure {
  readonly deadEnd: DeadEnd;
  /** The members that cannot all stay. Trying another version of any other would be in vain. */
  readonly culprits: ReadonlySet<Member>;
}

/** Resolving is NP-complete, so a catalog can be written that no search gets through. */
const MAX_STEPS = 2_000_000;
const MAX_DEPENDENCIES = 200;

/** Finds the dependencies of a bundle: depth first, in the order of preference, with backjumping. */
export class Solver<C extends CatalogIndex> {
  readonly #universe: Universe<C>;
  readonly #surroundings: Surroundings<C>;
  #steps = 0;

  constructor(universe: Universe<C>, surroundings: Surroundings<C>) {
    this.#universe = universe;
    this.#surroundings = surroundings;
  }

  /** What must be added to `installed` for `root` to take the place of `replaced`, or why nothing will do. */
  solve(
    root: Member<C>,
    installed: readonly Release[],
    replaced: Release | undefined,
  ): Choice<C>[] | DeadEnd {
    const members: Member<C>[] = installed.map((release) => ({ release, installed: true }));
    // A need that is unmet already is not this request's to mend.
    const kept = members
      .flatMap(needsOf)
      .filter(({ requirement }) => replaced && this.#universe.meets(replaced, requirement));
    const failure = this.#attempt(root, members, kept, installed.length);
    const added = members.slice(installed.length);
    return failure?.deadEnd ?? added.flatMap((each) => this.#tie(each))[0] ?? this.#inOrder(added);
  }

  /** A dependency that another catalog of the same priority has too, unless it is from its dependent's own. */
  #tie(member: Member<C>): DeadEnd[] {
    const { choice, serves, release } = member;
    const home = serves?.of.choice?.catalog;
    if (!choice || !serves || choice.catalog === home) return [];
    const rival = this.#universe
      .candidates(serves.requirement, home)
      .find(
        (other) => other.catalog !== home && other.entry.package === release.package && isTie(choice, other),
      );
    if (!rival) return [];
    const names = [choice.catalog.name, rival.catalog.name].sort().join(" and ");
    const reason = `is in the catalogs ${names}, at the same priority`;
    const remedy = `install ${release.package} first from one of them, or raise its priority`;
    return [{ kind: "ruledOut", member, obstacle: { reason, remedy } }];
  }

  /** Adds the member and meets every need. A failure leaves `members` as they were. */
  #attempt(
    member: Member<C>,
    members: Member<C>[],
    open: readonly Need<C>[],
    fixed: number,
  ): Failure | undefined {
    this.#count(members.length + open.length + 1, members.length - fixed, member);
    const clash = this.#clash(member, members);
    if (clash) return clash;
    members.push(member);
    const failure = this.#meet([...open, ...needsOf(member)], members, fixed);
    if (failure) members.pop();
    return failure;
  }

  #meet(needs: readonly Need<C>[], members: Member<C>[], fixed: number): Failure | undefined {
    const at = needs.findIndex((need) => !this.#isMet(need.requirement, members));
    const need = needs[at];
    if (!need) return undefined;
    const culprits = new Set<Member>([need.of]);
    const flaw = this.#universe.rules.flawIn(need.requirement);
    if (flaw) return { deadEnd: { kind: "flawed", need, flaw }, culprits };
    const rest = needs.slice(at + 1);
    let deadEnd: DeadEnd | undefined;
    for (const choice of this.#universe.candidates(need.requirement, need.of.choice?.catalog)) {
      const member = { release: choice.entry, choice, serves: need };
      const failure = this.#attempt(member, members, rest, fixed);
      if (!failure?.culprits.has(member)) return failure;
      deadEnd ??= failure.deadEnd;
      for (const culprit of failure.culprits) if (culprit !== member) culprits.add(culprit);
    }
    return { deadEnd: deadEnd ?? { kind: "absent", need }, culprits };
  }

  #isMet(requirement: Requirement, members: readonly Member[]): boolean {
    // Under `not`, a flawed rule would accept anything.
    if (this.#universe.rules.flawIn(requirement)) return false;
    return (
      this.#isServed(requirement) ||
      this.#universe.someMeets(
        members.map(({ release }) => release),
        requirement,
      )
    );
  }

  #isServed(requirement: Requirement): boolean {
    if ("api" in requirement)
      return this.#surroundings.servedApis?.some((api) => sameApi(api, requirement.api)) ?? false;
    if ("package" in requirement || "cel" in requirement) return false;
    const [kind, parts] = partsOf(requirement);
    const isServed = (part: Requirement): boolean => this.#isServed(part);
    return kind === "any"
      ? parts.some(isServed)
      : kind === "all" && parts.length > 0 && parts.every(isServed);
  }

  #clash(member: Member<C>, members: readonly Member<C>[]): Failure | undefined {
    const { release, choice } = member;
    const twin = members.find((other) => other.release.package === release.package);
    if (twin)
      return { deadEnd: { kind: "samePackage", member, other: twin }, culprits: new Set([member, twin]) };
    const obstacle = this.#tooNew(release) ?? (choice && this.#surroundings.veto?.(choice.entry));
    if (obstacle) return { deadEnd: { kind: "ruledOut", member, obstacle }, culprits: new Set([member]) };
    // All the versions of a kind are one CRD, which has one owner.
    const kinds = new Set(release.provides.map(({ kind }) => kind));
    for (const other of members) {
      const api = other.release.provides.find(
        ({ group, kind }) =>
          kinds.has(kind) && release.provides.some((own) => own.kind === kind && own.group === group),
      );
      if (api)
        return { deadEnd: { kind: "sameApi", member, other, api }, culprits: new Set([member, other]) };
    }
    return undefined;
  }

  #tooNew({ minKubeVersion = "" }: Release): Obstacle | undefined {
    const [floor, actual] = [minKubeVersion, this.#surroundings.kubeVersion ?? ""].map(kubeVersionOf);
    if (!floor || !actual || actual.compare(floor) >= 0) return undefined;
    const reason = `needs Kubernetes ${floor.version} or later, and the cluster has ${actual.version}`;
    return { reason, remedy: "upgrade the cluster" };
  }

  #count(steps: number, depth: number, member: Member): void {
    this.#steps += steps;
    if (this.#steps <= MAX_STEPS && depth <= MAX_DEPENDENCIES) return;
    let root = member;
    while (root.serves) root = root.serves.of;
    throw new Unsatisfiable(
      `The dependencies of ${root.release.package} are too tangled to search: install some of them first, or use fewer catalogs.`,
    );
  }

  /** The dependencies, each after what it needs. In a cycle, the one that was reached first comes last. */
  #inOrder(added: readonly Member<C>[]): Choice<C>[] {
    const seen = new Set(added.slice(0, 1));
    const ordered: Choice<C>[] = [];
    const visit = (member: Member<C>): void => {
      if (seen.has(member) || !member.choice) return;
      seen.add(member);
      for (const requirement of member.release.requires) {
        const provider = added.find(({ release }) => this.#universe.meets(release, requirement));
        if (provider) visit(provider);
      }
      ordered.push(member.choice);
    };
    added.forEach(visit);
    return ordered;
  }
}

function needsOf<C extends CatalogIndex>(member: Member<C>): Need<C>[] {
  return member.release.requires.map((requirement) => ({ of: member, requirement }));
}
