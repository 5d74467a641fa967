import { isDnsLabel, isDnsSubdomain } from "../wire/names.ts";
import type { UnknownObject } from "../wire/object.ts";
import { defined, refuse } from "./node.ts";
import type { Version } from "./version.ts";

/** What every version of a resource shares. */
export interface NameOptions<Group extends string = string, Name extends string = string> {
  /** A domain that you control, such as "example.com". */
  readonly group: Group;
  /** Such as "Website". */
  readonly kind: Name;
  /** The name in URLs and RBAC. By default the kind in lower case, with a regular English plural. */
  readonly plural?: string;
  /** "Namespaced" by default. */
  readonly scope?: "Namespaced" | "Cluster";
  /** Other names that kubectl accepts, such as "web". */
  readonly shortNames?: readonly string[];
  /** Groups of kinds that kubectl lists together, such as "all". */
  readonly categories?: readonly string[];
}

/** A resource's names, checked and complete. */
export interface Names extends NameOptions {
  readonly plural: string;
  readonly scope: "Namespaced" | "Cluster";
}

export function pluralOf(singular: string): string {
  if (/(s|x|z|ch|sh)$/.test(singular)) return `${singular}es`;
  return /[^aeiou]y$/.test(singular) ? `${singular.slice(0, -1)}ies` : `${singular}s`;
}

export function requireLabel(option: string, value: string): void {
  if (isDnsLabel(value) && /^[a-z]/.test(value)) return;
  refuse(
    option,
    `is ${JSON.stringify(value)}: use at most 63 lower-case letters, digits and dashes, with a letter first`,
  );
}

export function namesOf(options: NameOptions): Names {
  const { group, kind, scope = "Namespaced", shortNames, categories } = options;
  // The kind of its lists, which adds "List", must fit in 63 characters too.
  if (typeof kind !== "string" || !/^[A-Z][A-Za-z0-9]{0,58}$/.test(kind)) {
    refuse("kind", `is ${JSON.stringify(kind)}: use at most 59 letters and digits, with a capital first`);
  }
  const plural = options.plural ?? pluralOf(kind.toLowerCase());
  requireLabel("plural", plural);
  if (!isDnsSubdomain(group) || !group.includes(".") || !isDnsSubdomain(`${plural}.${group}`)) {
    refuse("group", `is ${JSON.stringify(group)}: use a lower-case domain with a dot, such as "example.com"`);
  }
  if (/(^|\.)(k8s|kubernetes)\.io$/.test(group))
    refuse("group", "belongs to the Kubernetes project: use a domain of your own");
  if (scope !== "Namespaced" && scope !== "Cluster") refuse("scope", 'must be "Namespaced" or "Cluster"');
  for (const name of shortNames ?? []) requireLabel("a short name", name);
  for (const name of categories ?? []) requireLabel("a category", name);
  return { group, kind, plural, scope, shortNames, categories };
}

/** The CustomResourceDefinition that serves these versions, and stores objects as `storage`. */
export function crdOf(
  names: Names,
  versions: readonly Pick<Version, "name" | "served" | "entry">[],
  storage: string,
): UnknownObject {
  const { group, kind, plural, scope, shortNames, categories } = names;
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      names: defined({
        kind,
        listKind: `${kind}List`,
        plural,
        singular: kind.toLowerCase(),
        shortNames: shortNames?.length ? [...shortNames] : undefined,
        categories: categories?.length ? [...categories] : undefined,
      }),
      scope,
      // Newest first: tools that read one version take the first.
      versions: versions.toReversed().map((version) => ({
        name: version.name,
        served: version.served,
        storage: version.name === storage,
        ...version.entry(),
      })),
    },
  };
}
