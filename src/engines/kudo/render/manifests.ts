// Turns rendered documents into the objects to apply: checked, and labelled as KUDO labels them.
import { ReconcileError } from "../../../runtime/outcome.ts";
import { labelValue } from "../../../wire/names.ts";
import { isRecord, type UnknownObject } from "../../../wire/object.ts";
import { oneLine } from "../../../wire/text.ts";
import { type Blueprint, type Instance, kindOf, type Manifest } from "../model.ts";
import { recordName } from "../record.ts";

type Fields = Record<string, unknown>;

const POD_TEMPLATES: Readonly<Record<string, readonly string[]>> = {
  "apps/v1 Deployment": ["spec", "template"],
  "apps/v1 StatefulSet": ["spec", "template"],
  "apps/v1 DaemonSet": ["spec", "template"],
  "apps/v1 ReplicaSet": ["spec", "template"],
  "v1 ReplicationController": ["spec", "template"],
  "batch/v1 Job": ["spec", "template"],
  "batch/v1 CronJob": ["spec", "jobTemplate", "spec", "template"],
};

export function fieldAt(value: unknown, ...path: readonly string[]): unknown {
  return path.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);
}

export function recordsAt(value: unknown, ...path: readonly string[]): Fields[] {
  const list = fieldAt(value, ...path);
  return Array.isArray(list) ? list.filter(isRecord) : [];
}

export function podTemplateOf(object: UnknownObject): Fields | undefined {
  const path = POD_TEMPLATES[`${object.apiVersion} ${object.kind}`];
  const template = path && fieldAt(object, ...path);
  return isRecord(template) ? template : undefined;
}

export function runsPods({ apiVersion, kind }: UnknownObject): boolean {
  const type = `${apiVersion} ${kind}`;
  return type === "v1 Pod" || Object.hasOwn(POD_TEMPLATES, type);
}

/** Adds labels or annotations in place. */
export function mark(holder: object, what: "labels" | "annotations", marks: Record<string, string>): void {
  const metadata = fieldAt(holder, "metadata") as Fields | undefined;
  const own = fieldAt(metadata, what) as Fields | undefined;
  Object.assign(holder, { metadata: { ...metadata, [what]: { ...own, ...marks } } });
}

/** Packages select their Pods by these. */
export function labelled(object: Manifest, { package: pack }: Blueprint, instance: Instance): Manifest {
  const copy = structuredClone(object);
  const labels = {
    heritage: "kudo",
    "kudo.dev/operator": pack.name,
    "kudo.dev/instance": labelValue(instance.metadata.name),
  };
  const claims = copy.kind === "StatefulSet" ? recordsAt(copy, "spec", "volumeClaimTemplates") : [];
  for (const holder of [copy, podTemplateOf(copy), ...claims]) if (holder) mark(holder, "labels", labels);
  return copy;
}

/** Throws unless the document is an object that this instance may make. */
export function manifestOf(
  document: unknown,
  template: string,
  blueprint: Blueprint,
  instance: Instance,
): Manifest {
  const refuse = (reason: string, problem: string): never => {
    throw new ReconcileError(reason, oneLine(`${template} renders ${problem}.`, 600));
  };
  const [name, given] = ["name", "namespace"].map((key) => fieldAt(document, "metadata", key));
  if (!isRecord(document) || typeof document.apiVersion !== "string" || typeof document.kind !== "string")
    return refuse("TemplateError", "a document with no apiVersion or kind: add them");
  const object = document as Manifest;
  const kind =
    kindOf(blueprint.kinds, object) ??
    refuse(
      "KindNotDeclared",
      `a ${object.kind} of ${object.apiVersion}, which is not declared: add it to "owns" in setpoint.yaml`,
    );
  if (typeof name !== "string" || !/^[^/%]+$/.test(name) || /^\.\.?$/.test(name))
    return refuse("TemplateError", `a ${kind.kind} whose name is missing or illegal: correct metadata.name`);
  if (typeof (given ?? "") !== "string")
    return refuse("TemplateError", `a ${kind.kind} whose namespace is not text: put it in quotes`);
  const elsewhere = kind.namespaced && given && given !== instance.metadata.namespace;
  const namespace = elsewhere ? (given as string) : undefined;
  const { otherNamespaces } = blueprint;
  if (namespace && otherNamespaces !== "all" && !otherNamespaces.includes(namespace))
    refuse(
      "NamespaceForbidden",
      `a ${kind.kind} in namespace "${namespace}": use .Namespace, or add it to "otherNamespaces" in setpoint.yaml`,
    );
  if (kind.kind === "Secret" && name === recordName(instance))
    refuse("TemplateError", `a Secret called ${name}, which is the record of the plans: rename it`);
  return labelled({ ...object, metadata: { ...object.metadata, namespace } }, blueprint, instance);
}
