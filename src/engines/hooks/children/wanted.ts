// The children in a hook's answer, held to what the controller declared.
import { claimOf } from "../../../runtime/children/marks.ts";
import { stringifyJson } from "../../../wire/json.ts";
import { digest } from "../../../wire/names.ts";
import type { ObjectMeta } from "../../../wire/object.ts";
import { formatRequirements, type Labels, satisfies } from "../../../wire/selector.ts";
import type { EngineObject } from "../../files/index.ts";
import type { ChildRule } from "../declaration.ts";
import { type Answer, withoutNulls } from "../protocol/answer.ts";
import { hookError } from "../protocol/caller.ts";
import { type Live, type Round, reaches } from "../setup.ts";
import { type Family, identify, selectorIfAny } from "./family.ts";
import { DECORATOR_ANNOTATION, isReserved, UID_LABEL } from "./marks.ts";

export type Desired = EngineObject & { readonly metadata: ObjectMeta & { readonly name: string } };

export interface Wish {
  readonly rule: ChildRule;
  readonly object: Desired;
  readonly hash: string;
}

/** By `identify`, in the hook's order. */
export type Wanted = ReadonlyMap<string, Wish>;

/** Throws unless every child may be made. `parent` is the version that the hook was shown. */
export function wantedBy(round: Round, parent: Live, { hook, children }: Answer, family: Family): Wanted {
  const { setup } = round;
  const composite = setup.type === "composite";
  const refuse = (reason: string, problem: string): never => {
    throw hookError(reason, hook, problem);
  };
  if (!children && [...family.values()].some(({ tie }) => tie !== "stray")) {
    const field = composite ? "children" : "attachments";
    refuse(
      "HookAnswerInvalid",
      `gave no "${field}", so none is deleted. To delete them all, answer "${field}": [].`,
    );
  }
  const selector = selectorIfAny({ setup, parent }, hook.name === "finalize");
  const wanted = new Map<string, Wish>();
  for (const child of children ?? []) {
    const what = `asked for ${child.kind} ${JSON.stringify(child.metadata.name)}`;
    const rule =
      setup.children.find(({ kind }) => kind.apiVersion === child.apiVersion && kind.kind === child.kind) ??
      refuse(
        "KindNotDeclared",
        `${what} of ${child.apiVersion}, which is not in ${composite ? "childResources" : "attachments"}.`,
      );
    const namespace = rule.kind.namespaced
      ? child.metadata.namespace || parent.metadata.namespace
      : undefined;
    if (rule.kind.namespaced && !namespace)
      refuse("NamespaceMissing", `${what} with no namespace, and its parent has none.`);
    if (!reaches(round, namespace)) {
      refuse(
        "NamespaceForbidden",
        `${what} in namespace "${namespace}", which is not in otherNamespaces of setpoint.yaml.`,
      );
    }
    const own = contentOf(child as Desired, parent);
    const labels = {
      ...own.metadata.labels,
      ...(setup.generateSelector && { [UID_LABEL]: parent.metadata.uid }),
    };
    const annotations = {
      ...own.metadata.annotations,
      ...(!composite && { [DECORATOR_ANNOTATION]: setup.name }),
    };
    if (!satisfies(labels, selector)) {
      refuse(
        "HookAnswerInvalid",
        `${what}, whose labels do not match the selector ${formatRequirements(selector)}.`,
      );
    }
    const object = { ...own, metadata: { ...own.metadata, namespace, labels, annotations } };
    const id = identify(rule.kind, object.metadata);
    if (wanted.has(id)) refuse("HookAnswerInvalid", `${what} twice.`);
    const member = family.get(id);
    if (!composite && member?.tie === "stray" && !claimOf(member.live)) {
      refuse("NotOwned", `${what}, which another controller made for the same object. Rename it.`);
    }
    wanted.set(id, { rule, object, hash: digest(stringifyJson(object), 20) });
  }
  return wanted;
}

/** An object without what the server and the framework add. A hook may answer with a child that it was shown. */
export function contentOf(object: Desired, parent: Live): Desired {
  const { metadata, status: _, ...fields } = object;
  const { name, finalizers, ownerReferences } = metadata;
  const own = (marks: Labels | undefined): Labels =>
    Object.fromEntries(Object.entries(marks ?? {}).filter(([key]) => !isReserved(key)));
  const owners = (ownerReferences ?? []).filter(({ uid }) => uid !== parent.metadata.uid);
  return withoutNulls({
    ...fields,
    metadata: {
      name,
      labels: own(metadata.labels),
      annotations: own(metadata.annotations),
      finalizers: finalizers?.length ? finalizers : null,
      ownerReferences: owners.length > 0 ? owners : null,
    },
  }) as Desired;
}
