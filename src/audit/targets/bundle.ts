import { join } from "node:path";
import { type Bundle, readBundle } from "../../packaging/olm/bundle.ts";
import { bundleFolderFiles } from "../../packaging/olm/folder.ts";
import { installModes, targetsOf } from "../../packaging/olm/modes.ts";
import type { Rendered } from "../../packaging/olm/placement.ts";
import { renderBundle } from "../../packaging/olm/render.ts";
import { isDnsLabel } from "../../wire/names.ts";
import type { KubeObject } from "../../wire/object.ts";
import { readDocuments, type SourceDocument } from "../../wire/yaml.ts";
import { at, inWords, listAt, nameOf, type Path, textAt } from "../fields.ts";
import type { Origin } from "../findings.ts";
import type { Placing, Target } from "./target.ts";

const INSTALL = ["spec", "install", "spec"];
const PROMOTED = "It asks for this in one namespace, but watching all namespaces promotes its permissions.";

/** What a bundle installs. Unless told otherwise, it watches as much as it can. */
export function bundleTarget(folder: string, placing: Placing, shown: string = folder): Target {
  const source = shown.replace(/(?<=.)\/+$/, "");
  const files = bundleFolderFiles(folder, source);
  const bundle = readBundle(files, source);
  const namespace = placing.namespace ?? (isDnsLabel(bundle.package) ? bundle.package : "operators");
  const targets = targetsOf(bundle, namespace, placing.watched ?? usualTargets(bundle, namespace, placing));
  // Each version may write the OperatorCondition of its own name, which is neither a risk nor a gain.
  const rendered = renderBundle(bundle, { namespace, targets }).filter(
    ({ origin }) => origin !== "condition",
  );
  const objects = rendered.map(({ object }) => object);
  const byObject = new Map<KubeObject, Rendered>(rendered.map((each) => [each.object, each]));
  const documents = new Map<string, SourceDocument[]>();

  const originOf = (object: KubeObject, field: Path): Origin | undefined => {
    const made = byObject.get(object);
    if (!made) return undefined;
    const file = shown === folder ? join(folder, made.file) : `${shown}/${made.file}`;
    if (!documents.has(file)) documents.set(file, readDocuments(files[made.file] ?? "", file));
    const shipped = made.origin === "manifest";
    const [kind, name] = shipped ? [object.kind, nameOf(object)] : ["ClusterServiceVersion", bundle.name];
    const document = documents
      .get(file)
      ?.findLast(({ value }) => at(value, "kind") === kind && at(value, "metadata", "name") === name);
    const line = document?.lineOf(shipped ? field : pathInCsv(bundle, made, field, objects));
    return { file, line, ...(made.origin === "promoted" && { note: PROMOTED }) };
  };
  const watching = targets.length > 0 ? inWords(targets) : "all namespaces";
  const notes = [
    ...bundle.warnings,
    `Auditing ${bundle.name} as installed in ${namespace}, watching ${watching}.`,
  ];
  return { objects, namespace, watching: targets, notes, originOf };
}

function usualTargets(bundle: Bundle, namespace: string, { beside }: Placing): string[] | undefined {
  const modes = installModes(bundle);
  if (beside?.join() === namespace && modes.includes("OwnNamespace")) return [namespace];
  // These stand in for the namespaces of a bundle that can watch neither all nor its own.
  const [widest] = modes;
  if (widest === "SingleNamespace") return ["tenant"];
  return widest === "MultiNamespace" ? ["tenant-a", "tenant-b"] : undefined;
}

/** The field of the CSV from which a field of a generated object was made. */
function pathInCsv(
  { csv }: Bundle,
  { object, origin }: Rendered,
  field: Path,
  objects: readonly KubeObject[],
): Path {
  const { install, webhookdefinitions } = csv.spec;
  if (origin === "deployment") {
    const index = install.spec.deployments.findLastIndex(({ name }) => name === nameOf(object));
    return [...INSTALL, "deployments", index, ...field];
  }
  if (origin === "webhook") {
    const name = textAt(object, "webhooks", 0, "name");
    const index = webhookdefinitions.findLastIndex(
      ({ generateName, type }) => generateName.replace(/-$/, "") === name && type[0] === object.kind[0],
    );
    return ["spec", "webhookdefinitions", index];
  }
  if (origin === "apiService") return ["spec", "apiservicedefinitions"];
  if (origin !== "permissions" && origin !== "promoted" && origin !== "clusterPermissions") return INSTALL;
  const list = origin === "clusterPermissions" ? origin : "permissions";
  const binding = objects.find(
    (each) => each.kind === `${object.kind}Binding` && nameOf(each) === nameOf(object),
  );
  const account = textAt(listAt(binding, "subjects")[0], "name");
  // A role holds the rules of every entry for its account, in order.
  const places = install.spec[list].flatMap(({ serviceAccountName, rules }, entry) =>
    (serviceAccountName || "default") === account ? rules.map((_, rule) => [entry, "rules", rule]) : [],
  );
  return [...INSTALL, list, ...(places[Number(field[1])] ?? [])];
}
