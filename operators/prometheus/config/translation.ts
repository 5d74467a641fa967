import { createHash } from "node:crypto";
import type { Tenancy } from "../kinds/selection.ts";
import { FILES_FOLDER } from "./fragment.ts";
import { refuse } from "./refusal.ts";

/** What a Prometheus lets one namespace do. */
export interface Policy {
  /** The object's own. */
  readonly namespace: string;
  /** Of Prometheus, such as "2.53.0". */
  readonly version: string;
  /** The server's default. */
  readonly scrapeInterval: string;
  /** Absent for a trusted namespace. */
  readonly confined?: Pick<Tenancy, "limits" | "tokenUrls">;
  /** It reads and writes only series that have its namespace as a label. */
  readonly labelled?: boolean;
}

/** The Secrets and ConfigMaps of the object's namespace that it names, by keys such as "Secret/token". */
export type Sources = ReadonlyMap<string, Readonly<Record<string, Buffer>> | undefined>;

export const TRUST = "list this namespace in the Prometheus's spec.tenancy.trustedNamespaces";

/** In steps of their compiled programs, each of which costs the server memory. */
const REGEX_BUDGET = 100_000;

export function policyFor(
  namespace: string,
  server: Pick<Policy, "namespace" | "version" | "scrapeInterval">,
  { trustedNamespaces, enforceNamespaceLabel, limits, tokenUrls }: Tenancy,
): Policy {
  const policy = { namespace, version: server.version, scrapeInterval: server.scrapeInterval };
  if (trustedNamespaces.includes(namespace) || trustedNamespaces.includes("*")) return policy;
  const labelled = enforceNamespaceLabel && namespace !== server.namespace;
  return { ...policy, confined: { limits, tokenUrls }, labelled };
}

/** The work on one object: what it may do, and what has been gathered so far. */
export class Translation {
  readonly policy: Policy;
  readonly sources: Sources;
  readonly warnings = new Set<string>();
  readonly files: Record<string, string> = {};
  #regexSteps = 0;

  constructor(policy: Policy, sources: Sources) {
    this.policy = policy;
    this.sources = sources;
  }

  warn(at: string, what: string): void {
    this.warnings.add(`${at} ${what}.`);
  }

  /** Whether the server is at least this release, such as "2.49". */
  has(release: string): boolean {
    const rank = (version: string): number => {
      const [major = 0, minor = 0] = version.match(/\d+/g)?.map(Number) ?? [];
      return major * 10_000 + minor;
    };
    return rank(this.policy.version) >= rank(release);
  }

  /** For a setting that a job can do without: an older server gets a warning in its place. */
  since<T>(release: string, at: string, value: T | undefined): T | undefined {
    if (value === undefined || this.has(release)) return value;
    if (value !== false && value !== 0) this.warn(at, `is left out, since it needs Prometheus ${release}`);
    return undefined;
  }

  /** For a setting that it would be wrong to leave out. */
  needing<T>(release: string, at: string, value: T | undefined): T | undefined {
    if (value === undefined || this.has(release)) return value;
    return refuse("UnsupportedField", at, `needs Prometheus ${release}, and this is ${this.policy.version}`);
  }

  /** The path at which the server will find this text. */
  file(text: string): string {
    const name = createHash("sha256").update(text).digest("hex").slice(0, 40);
    this.files[name] = text;
    return `${FILES_FOLDER}/${name}`;
  }

  spendOnRegex(steps: number, at: string): void {
    this.#regexSteps += steps;
    if (this.#regexSteps <= REGEX_BUDGET) return;
    refuse(
      "TooLarge",
      at,
      `takes this object's regular expressions past ${REGEX_BUDGET} characters, with repeats written out`,
    );
  }
}
