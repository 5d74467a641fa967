import { type CatalogIndex, type Release, releaseName } from "../catalog/model.ts";
import { Edges } from "./edges.ts";
import { explain } from "./explain.ts";
import { type Offers, offersFor } from "./offers.ts";
import {
  type Choice,
  type PackageRequest,
  type Resolution,
  type Surroundings,
  Unsatisfiable,
} from "./request.ts";
import { type DeadEnd, Solver } from "./solver.ts";
import { choicesOf, deprecationsOf, isTie, Universe } from "./universe.ts";

/** A way to get to a release. */
interface Route<C extends CatalogIndex> {
  readonly release: Release;
  readonly path: readonly Choice<C>[];
  /** Those of the first step. */
  readonly dependencies: readonly Choice<C>[];
  /** The other releases that are installed by then. */
  readonly installed: readonly Release[];
}

/**
 * Chooses the bundle to install or the way to upgrade, with dependencies. It reads and changes nothing.
 * Throws `Unsatisfiable` if no choice will do.
 */
export function resolve<C extends CatalogIndex>(
  request: PackageRequest,
  surroundings: Surroundings<C>,
): Resolution<C> {
  return new Resolver(request, surroundings).resolve();
}

/**
 * What must be installed before a bundle that is in no catalog, perhaps in the place of `current`.
 * Throws `Unsatisfiable` if no choice will do.
 */
export function resolveDependencies<C extends CatalogIndex>(
  release: Release,
  surroundings: Surroundings<C>,
  current?: Release,
): Choice<C>[] {
  const { catalogs, installed = [] } = surroundings;
  const universe = new Universe(catalogs);
  const found = new Solver(universe, surroundings).solve({ release }, installed, current);
  if (Array.isArray(found)) return found;
  const { reason, remedy } = explain(found, universe.catalogs);
  throw new Unsatisfiable(`Cannot install ${release.package}, because ${reason}: ${remedy}.`);
}

class Resolver<C extends CatalogIndex> {
  readonly #request: PackageRequest;
  readonly #installed: readonly Release[];
  readonly #universe: Universe<C>;
  readonly #solver: Solver<C>;
  readonly #offers: Offers<C>;
  /** Why a bundle could not be installed. */
  readonly #deadEnds = new Map<Release, DeadEnd>();

  constructor(request: PackageRequest, surroundings: Surroundings<C>) {
    const { catalogs, installed = [] } = surroundings;
    this.#request = request;
    this.#installed = installed;
    this.#universe = new Universe(catalogs);
    this.#solver = new Solver(this.#universe, surroundings);
    this.#offers = offersFor(request, this.#universe);
  }

  resolve(): Resolution<C> {
    const { current, ignoreEdges, package: name } = this.#request;
    const { choices, channels, mayStay } = this.#offers;
    const routes = current && !ignoreEdges ? this.#routesFrom(current) : undefined;
    let heldBack: string | undefined;
    let target: Choice<C> | undefined;
    let route: Route<C> | undefined;
    for (const choice of choices) {
      if (choice.entry.name === current?.name) break;
      route = routes ? routes.get(choice.entry) : this.#step(undefined, choice);
      target = choice;
      if (route) break;
      heldBack ??= this.#whyNot(choice);
    }
    if (route && target) {
      this.#refuseTie(target);
      const { path, dependencies } = route;
      if (!current) heldBack = heldBack?.replace("Cannot install", "Cannot install the newest");
      return {
        path,
        dependencies,
        deprecations: [...dependencies, target].flatMap(deprecationsOf),
        heldBack,
      };
    }
    if (!mayStay)
      throw new Unsatisfiable(heldBack ?? `No version of ${name} can be installed: choose another channel.`);
    const listed = [...channels].flatMap(([catalog, each]) => choicesOf(catalog, each));
    const staying = listed.find(({ entry }) => entry.name === current?.name);
    return { path: [], dependencies: [], deprecations: staying ? deprecationsOf(staying) : [], heldBack };
  }

  /** The shortest route to each bundle that edges lead to, through bundles that can be installed. */
  #routesFrom(current: Release): Map<Release, Route<C>> {
    const edges = new Edges(this.#offers.channels, this.#universe);
    const routes = new Map<Release, Route<C>>();
    const failedBeside = new Map<Release, readonly Release[]>();
    routes.set(current, { release: current, path: [], dependencies: [], installed: this.#installed });
    for (const from of routes.values()) {
      for (const next of edges.successors(from.release)) {
        if (routes.has(next.entry) || next.entry.name === current.name) continue;
        if (failedBeside.get(next.entry) === from.installed) continue;
        const route = this.#step(from, next);
        if (route) routes.set(next.entry, route);
        else failedBeside.set(next.entry, from.installed);
      }
    }
    return routes;
  }

  #step(from: Route<C> | undefined, choice: Choice<C>): Route<C> | undefined {
    const { installed = this.#installed, path = [], release = this.#request.current } = from ?? {};
    const added = this.#solver.solve({ release: choice.entry, choice }, installed, release);
    if (!Array.isArray(added)) {
      if (!this.#deadEnds.has(choice.entry)) this.#deadEnds.set(choice.entry, added);
      return undefined;
    }
    return {
      release: choice.entry,
      path: [...path, choice],
      dependencies: from && path.length > 0 ? from.dependencies : added,
      installed: added.length > 0 ? [...installed, ...added.map(({ entry }) => entry)] : installed,
    };
  }

  /** Nothing, for a bundle that is merely older than one that may stay. */
  #whyNot({ entry, channel }: Choice<C>): string | undefined {
    const { current, package: name } = this.#request;
    const action = current ? `upgrade ${releaseName(current)} to ${entry.version}` : `install ${name}`;
    const deadEnd = this.#deadEnds.get(entry) ?? this.#blockOnTheWayTo(entry);
    if (deadEnd) {
      const { reason, remedy } = explain(deadEnd, this.#universe.catalogs);
      return `Cannot ${action}, because ${reason}: ${remedy}.`;
    }
    const from = current && this.#universe.version(current);
    if (!from || this.#universe.inRange(entry, (to) => to.compare(from) >= 0))
      return `Cannot ${action}, because no edge of the channel ${channel} leads there: choose another channel or version, or ignore the edges if you know the step to be safe.`;
    if (this.#offers.mayStay) return undefined;
    return `Cannot take ${releaseName(current)} back to ${entry.version}, because edges lead only forward: roll back, or ignore the edges if you know the step to be safe.`;
  }

  #blockOnTheWayTo(target: Release): DeadEnd | undefined {
    const edges = new Edges(this.#offers.channels, this.#universe);
    const seen = new Set<Release>();
    for (const [blocked, deadEnd] of this.#deadEnds) {
      const reached = new Set([blocked]);
      for (const release of reached) {
        if (release === target) return deadEnd;
        if (seen.has(release)) continue;
        seen.add(release);
        for (const { entry } of edges.successors(release)) reached.add(entry);
      }
    }
    return undefined;
  }

  #refuseTie(chosen: Choice<C>): void {
    const rival = this.#offers.choices.find((other) => isTie(chosen, other));
    if (!rival) return;
    const names = [chosen.catalog.name, rival.catalog.name].sort().join(" and ");
    throw new Unsatisfiable(
      `The catalogs ${names} both have ${chosen.entry.package}, at the same priority: name the one to use, or raise its priority.`,
    );
  }
}
