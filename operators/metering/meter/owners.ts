// From a Pod, a claim or a record up to the custom resource and the operator behind it.
import type { KubeObject, Labels, Stored } from "setpoint";
import type { Subject } from "../store/model.ts";
import { OWNER_KINDS } from "./owner-kinds.ts";

interface Named {
  readonly group: string;
  readonly kind: string;
  readonly name: string;
}

/** The little of an object that says whose it is. */
export interface Lineage extends Named {
  readonly uid: string;
  readonly namespace: string;
  readonly labels: Labels;
  readonly owner?: Named & { readonly uid: string };
  /** The parent that Setpoint's labels name, which a retained child has in place of an owner. */
  readonly parent?: Named;
  readonly operator?: string;
  /** The operator whose own Pod this is. */
  readonly runs?: string;
}

const WORKLOADS = ["Pod", ...OWNER_KINDS.map(titleOf)];
/** They differ from Pod to Pod or from run to run, and would each make a subject. */
const VOLATILE =
  /^(setpoint\.dev\/|batch\.kubernetes\.io\/|(statefulset|apps)\.kubernetes\.io\/pod-|pod-template-|controller-(uid|revision-hash)$|job-name$)/;
const DEEPEST = 8;

function titleOf({ group, kind }: Pick<Named, "group" | "kind">): string {
  return group ? `${kind}.${group}` : kind;
}

export function lineageOf(title: string, { metadata }: Stored<KubeObject>): Lineage {
  const { uid, name, namespace = "", labels = {}, annotations = {}, ownerReferences = [] } = metadata;
  const split = (text: string): Pick<Named, "group" | "kind"> => ({
    kind: text.split(".")[0] ?? "",
    group: text.split(".").slice(1).join("."),
  });
  const owner = ownerReferences.find(({ controller }) => controller) ?? ownerReferences[0];
  const [parentKind, parentName] = [labels["setpoint.dev/parent-kind"], labels["setpoint.dev/parent-name"]];
  // A long name is cut short in the label.
  const exact = annotations["setpoint.dev/parent"]?.split("/")[4];
  return {
    ...split(title),
    uid,
    name,
    namespace,
    labels: Object.fromEntries(Object.entries(labels).filter(([key]) => !VOLATILE.test(key))),
    owner: owner && {
      uid: owner.uid,
      name: owner.name,
      kind: owner.kind,
      group: owner.apiVersion.includes("/") ? (owner.apiVersion.split("/")[0] ?? "") : "",
    },
    parent: parentKind && parentName ? { ...split(parentKind), name: exact ?? parentName } : undefined,
    operator: labels["setpoint.dev/operator"],
    runs: labels["app.kubernetes.io/component"] === "operator" ? labels["app.kubernetes.io/name"] : undefined,
  };
}

export class Owners {
  /** By UID. */
  readonly objects = new Map<string, Lineage>();
  /** By namespace and name of a claim: the last Pod that mounted it. */
  readonly mounts = new Map<string, Lineage>();
  /** By group, as their CRDs tell. */
  readonly installers = new Map<string, string>();
  /** By kind, as children have told. */
  readonly operators: Map<string, string>;

  constructor(operators: Readonly<Record<string, string>> = {}) {
    this.operators = new Map(Object.entries(operators));
  }

  /** It is not `sure` if an owner is gone, or nothing says whose a claim is: what was found earlier is then better. */
  subjectOf(start: Lineage): { subject: Subject; sure: boolean } {
    const chain = [start];
    while (chain.length < DEEPEST) {
      const { owner, parent, kind, namespace, name } = chain.at(-1) as Lineage;
      const mounter =
        kind === "PersistentVolumeClaim" && !owner && !parent
          ? this.mounts.get(`${namespace}/${name}`)
          : undefined;
      const next = owner ? this.objects.get(owner.uid) : mounter;
      if (next?.namespace !== namespace) break;
      chain.push(next);
    }
    const top = chain.at(-1) as Lineage;
    const isCut = top.owner !== undefined && WORKLOADS.includes(titleOf(top.owner));
    // A static Pod is owned by its node.
    const custom =
      top.owner && !isCut && top.owner.kind !== "Node"
        ? top.owner
        : chain.findLast(({ parent }) => parent)?.parent;
    const { group, kind, name: resource } = custom ?? (isCut ? top.owner : undefined) ?? top;
    const told = chain.findLast((each) => each.operator)?.operator;
    if (custom && told && !this.operators.has(titleOf(custom))) this.operators.set(titleOf(custom), told);
    const operator = custom
      ? (told ?? this.operators.get(titleOf(custom)) ?? this.installers.get(group) ?? group)
      : (start.runs ?? "");
    const labels = Object.entries(
      Object.assign({}, ...chain.toReversed().map((each) => each.labels)) as Labels,
    ).sort(([a], [b]) => (a < b ? -1 : 1));
    return {
      subject: {
        namespace: start.namespace,
        operator,
        group,
        kind,
        resource,
        labels: Object.fromEntries(labels),
      },
      sure: custom !== undefined || (!isCut && top.kind !== "PersistentVolumeClaim"),
    };
  }
}
