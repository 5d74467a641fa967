import type { Kind } from "../../schema/kind.ts";
import type { Stored } from "../../wire/object.ts";
import { formatRequirements, requirementsOf, type Selector, satisfies } from "../../wire/selector.ts";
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
  pass.wiring.subscriptions.toObject(pass.key, kind, address);
  const cached = view.get(address);
  const object = cached && (await pass.present(kind, cached));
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
  pass.wiring.subscriptions.toList(pass.key, kind, namespace, selector);
  const objects = await pass.presentAll(kind, view.select(namespace, selector));
  // A fetched Secret can be newer than the metadata that matched.
  const matching = objects.filter(({ metadata }) => satisfies(metadata.labels, selector));
  const asked = { kind: kind.kind, namespace, selector: formatRequirements(selector) || undefined };
  pass.journal.read({ via: "list", ...asked, found: matching.length });
  return matching;
}
