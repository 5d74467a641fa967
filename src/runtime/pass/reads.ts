import type { Projection } from "../../cache/projection.ts";
import type { Kind } from "../../schema/kind.ts";
import { deepFreeze, type Stored } from "../../wire/object.ts";
import { formatRequirements, requirementsOf, type Selector, satisfies } from "../../wire/selector.ts";
import { kindId } from "../wiring.ts";
import type { Pass } from "./pass.ts";

export async function get(
  pass: Pass,
  kind: Kind,
  name: string,
  namespace?: string,
): Promise<Stored | undefined> {
  const view = pass.view(kind, "reads");
  const address = pass.address(view, { name, namespace });
  // A name from a spec could otherwise spell another namespace's key.
  if (name.includes("/")) return undefined;
  const projection = pass.wiring.projections.get(kindId(kind));
  pass.wiring.subscriptions.toObject(pass.key, kind, address, projection !== undefined);
  const cached = view.get(address);
  const object =
    cached && (projection ? project(kind, projection, cached) : await pass.present(kind, cached));
  const version = object?.metadata.resourceVersion;
  pass.journal.read({ via: "get", kind: kind.kind, ...address, found: object ? 1 : 0, version });
  return object;
}

export async function list(
  pass: Pass,
  kind: Kind,
  options: { readonly namespace?: string; readonly allNamespaces?: boolean; readonly labels?: Selector } = {},
): Promise<Stored[]> {
  const view = pass.view(kind, "reads");
  const everywhere = options.allNamespaces ?? !(options.namespace || pass.parent.metadata.namespace);
  if (everywhere) pass.tenancy.demandAll(kind);
  const namespace = everywhere ? undefined : pass.namespaceIn(view, options.namespace);
  const selector = requirementsOf(options.labels);
  const projection = pass.wiring.projections.get(kindId(kind));
  pass.wiring.subscriptions.toList(pass.key, kind, namespace, selector, projection !== undefined);
  const cached = view.select(namespace, selector);
  const objects = projection
    ? cached.map((object) => project(kind, projection, object))
    : await pass.presentAll(kind, cached);
  // A fetched Secret can be newer than the metadata that matched.
  const matching = objects.filter(({ metadata }) => satisfies(metadata.labels, selector));
  const asked = { kind: kind.kind, namespace, selector: formatRequirements(selector) || undefined };
  pass.journal.read({ via: "list", ...asked, found: matching.length });
  return matching;
}

/** The cache may hold more, for another declaration. A Secret's projection is its metadata, which needs no fetch. */
function project(kind: Kind, projection: Projection, cached: Stored): Stored {
  return deepFreeze(projection.of(kind.definition?.withDefaults(cached) ?? cached));
}
