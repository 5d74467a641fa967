import type { Client } from "../../client/api.ts";
import type { Release } from "../../lifecycle/catalog/model.ts";
import { releaseOf } from "../../lifecycle/catalog/render.ts";
import { requireEdge } from "../../lifecycle/install/plan/checks.ts";
import type { Candidate } from "../../lifecycle/install/plan/propose.ts";
import type { Choice, Surroundings } from "../../lifecycle/resolve/request.ts";
import { resolve, resolveDependencies } from "../../lifecycle/resolve/resolve.ts";
import type { Bundle } from "../../packaging/olm/bundle.ts";
import type { Operator } from "../../runtime/operator.ts";
import { type AnyCatalog, bundleFor, gatherCatalogs } from "../catalog/gather.ts";
import { say, UsageError } from "../terminal.ts";
import type { ChangeFlags } from "./flags.ts";

type Facts = Omit<Surroundings, "catalogs">;

/** The next bundle of a package, if there is one, and what must be installed first. */
export interface Chosen {
  readonly candidate?: Candidate | undefined;
  readonly dependencies: readonly Choice<AnyCatalog>[];
  /** Whether more versions follow this one. */
  readonly isStep?: boolean;
}

/** Finds bundles for a command. It reads the catalogs once, and only if it needs them. */
export class Chooser {
  readonly #flags: ChangeFlags;
  readonly #client: Client | undefined;
  #gathered: ReturnType<typeof gatherCatalogs> | undefined;

  constructor(flags: ChangeFlags, client: Client | undefined) {
    this.#flags = flags;
    this.#client = client;
  }

  #gather(): ReturnType<typeof gatherCatalogs> {
    this.#gathered ??= gatherCatalogs(this.#flags, this.#client);
    return this.#gathered;
  }

  async forBundle(bundle: Bundle, facts: Facts, current: Release | undefined): Promise<Chosen> {
    if (current && !this.#flags.ignoreEdges) requireEdge(current, bundle);
    const release = releaseOf(bundle);
    const needy = this.#flags.skipDependencies ? { ...release, requires: [] } : release;
    const among = (catalogs: AnyCatalog[]): Chosen => ({
      candidate: { bundle, release },
      dependencies: resolveDependencies(needy, { ...facts, catalogs }, current),
    });
    try {
      return among([]);
    } catch (error) {
      if (needy.requires.length === 0) throw error;
      return among((await this.#gather()).catalogs);
    }
  }

  async forPackage(
    name: string,
    facts: Facts,
    current: Release | undefined,
    followed?: string,
  ): Promise<Chosen> {
    const { version, channel = version ? undefined : followed, ignoreEdges, skipDependencies } = this.#flags;
    const { catalogs, only } = await this.#gather();
    const request = { package: name, channel, version, catalog: only, current, ignoreEdges };
    const among = skipDependencies ? catalogs.map((catalog) => withoutNeeds(catalog, name)) : catalogs;
    const { path, dependencies, deprecations, heldBack } = resolve(request, { ...facts, catalogs: among });
    say(...[...deprecations, heldBack ?? []].flat().map((warning) => `warning: ${warning}`));
    if (path.length > 1) say(`The way leads through ${path.map(({ entry }) => entry.version).join(", ")}.`);
    return { candidate: path[0] && (await this.fetch(path[0])), dependencies, isStep: path.length > 1 };
  }

  async fetch(choice: Choice<AnyCatalog>): Promise<Candidate> {
    const { bundle } = await bundleFor(choice, (entry, operator) => this.#imageOf(entry, operator));
    // The resolver may have been given the entry without its needs.
    const listed = (await this.#gather()).catalogs.find(({ name }) => name === choice.catalog.name);
    const entries = listed?.packages.get(choice.entry.package)?.channels.flatMap((each) => each.entries);
    const release = entries?.find((each) => each.bundle.name === choice.entry.name)?.bundle ?? choice.entry;
    return { bundle, release, channel: choice.channel };
  }

  async #imageOf(entry: string, operator: Operator): Promise<string> {
    const { image, dryRun } = this.#flags;
    if (image !== undefined) return image;
    if (dryRun || !this.#client)
      throw new UsageError(`A dry run builds no image for ${operator.name}: name one with --image.`);
    return (await import("../commands/deploy.ts")).deliverImage(this.#client, entry, operator, this.#flags);
  }
}

function withoutNeeds(catalog: AnyCatalog, name: string): AnyCatalog {
  const listed = catalog.packages.get(name);
  if (!listed) return catalog;
  const channels = listed.channels.map((channel) => ({
    ...channel,
    entries: channel.entries.map((entry) => ({ ...entry, bundle: { ...entry.bundle, requires: [] } })),
  })) as unknown as typeof listed.channels;
  return { ...catalog, packages: new Map([...catalog.packages, [name, { ...listed, channels }]]) };
}
