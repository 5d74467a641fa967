// The kinds that a chart can render, and the permissions that installing it takes.
import * as builtIn from "../../../kinds/index.ts";
import type { Permission } from "../../../runtime/controller.ts";
import { kindId } from "../../../runtime/wiring.ts";
import { pluralOf } from "../../../schema/crd.ts";
import { type Kind, optional } from "../../../schema/kind.ts";
import { isRecord } from "../../../wire/object.ts";
import { readYaml } from "../../../wire/yaml.ts";
import type { EngineKind, Project } from "../../files/index.ts";
import { engineKind } from "../../files/kinds.ts";
import type { Chart } from "./chart.ts";
import { ACTION, type Possible, possibleObjects } from "./documents.ts";

export interface Needs {
  /** What the templates can render, hooks included. */
  readonly kinds: readonly EngineKind[];
  /** What helm itself asks for besides: `lookup`, `crds/` and hooks' logs. */
  readonly uses: readonly (Permission & { readonly kind: Kind })[];
  /** What the chart's roles grant. Kubernetes lets nobody grant more than they hold. */
  readonly grants: readonly Permission[];
}

type Finder = Pick<Project, "findKind">;

const BUILT_IN = Object.values(builtIn) as Kind[] as EngineKind[];
const LOOKUP = /\blookup\s+(?:"([^"]+)"|\([^()]*\)|[$.\w]+)\s+"(\w+)"/g;
const UNKNOWN = "(computed)";

export function needsOf(chart: Pick<Chart, "parts">, project: Finder): Needs {
  const possible = possibleObjects(chart);
  const text = chart.parts.flatMap(({ templates }) => templates).join("\n");
  const uses: Needs["uses"][number][] = [...text.matchAll(LOOKUP)]
    .flatMap(([, apiVersion, kind = ""]) =>
      kindsOf({ apiVersions: apiVersion ? [apiVersion] : [], kinds: [kind], isLiteral: true }, project),
    )
    .map((kind) => ({ kind, verbs: ["get", "list"] }));
  if (chart.parts.some(({ crds }) => crds.length > 0))
    uses.push({ kind: builtIn.CustomResourceDefinition, verbs: ["get", "list", "watch", "create"] });
  if (text.includes("helm.sh/hook-output-log-policy"))
    uses.push(
      { kind: builtIn.Pod, verbs: ["list"] },
      { kind: builtIn.Pod, subresource: "log", verbs: ["get"] },
    );
  return {
    kinds: eachOnce(possible.flatMap((object) => kindsOf(object, project))),
    uses,
    grants: possible.flatMap(grantsOf),
  };
}

/** Two versions of one kind both stay, since an object is applied in the version that was rendered. */
export function eachOnce(kinds: readonly EngineKind[]): EngineKind[] {
  return kinds.filter((kind, at) => kinds.findIndex((other) => kindId(other) === kindId(kind)) === at);
}

function kindsOf({ apiVersions, kinds, isLiteral }: Omit<Possible, "text">, project: Finder): EngineKind[] {
  const groupOf = (apiVersion: string): string => apiVersion.split("/").slice(0, -1).join();
  const isStandard = (apiVersion: string): boolean =>
    [...BUILT_IN, { group: "extensions" }].some(({ group }) => group === groupOf(apiVersion));
  const [standard, custom] = [
    apiVersions.filter(isStandard),
    apiVersions.filter((each) => !isStandard(each)),
  ];
  return kinds.flatMap((name) => {
    // A computed kind may pass through `title`.
    const named = BUILT_IN.filter(({ kind }) =>
      isLiteral ? kind === name : kind.toLowerCase() === name.toLowerCase(),
    );
    const grouped = named.filter(({ group }) => standard.some((each) => groupOf(each) === group));
    const usual =
      grouped.length > 0 ? grouped : custom.length === 0 || standard.length > 0 ? named.slice(0, 1) : [];
    // Such as autoscaling/v1. Betas that a chart falls back to have left every supported Kubernetes.
    const older = grouped.flatMap((kind) =>
      standard
        .filter((each) => groupOf(each) === kind.group && each !== kind.apiVersion && /v\d+$/.test(each))
        .map((apiVersion) => optional(engineKind({ ...kind, apiVersion }))),
    );
    const isCustom = /^[A-Z][A-Za-z0-9]*$/.test(name) && grouped.length === 0;
    const others = (isCustom ? custom : []).map((apiVersion) => {
      const guess = { plural: pluralOf(name.toLowerCase()), namespaced: !name.startsWith("Cluster") };
      return optional(
        project.findKind({ apiVersion, kind: name }) ?? engineKind({ apiVersion, kind: name, ...guess }),
      );
    });
    return [...usual, ...older, ...others];
  });
}

function grantsOf({ kinds, text }: Possible): Permission[] {
  const isOne = (...names: string[]): boolean => names.some((name) => kinds.includes(name));
  if (isOne("RoleBinding", "ClusterRoleBinding")) {
    const reference = /^roleRef:\n((?:[ \t]+.*\n?)+)/m.exec(text)?.[1] ?? "";
    const name = /^\s*name:\s*["']?([\w:.-]+)["']?\s*$/m.exec(reference)?.[1];
    const isShared = name !== undefined && /kind:\s*["']?ClusterRole\b/.test(reference);
    return isShared ? [{ kind: builtIn.ClusterRole, verbs: ["bind"], names: [name] }] : [];
  }
  if (!isOne("Role", "ClusterRole")) return [];
  return rulesIn(text).flatMap((rule) => {
    const listed = (key: string): string[] =>
      [rule[key] ?? []]
        .flat()
        .filter((each) => typeof each === "string" && !/\*|\(computed\)/.test(each)) as string[];
    const [verbs, names] = [listed("verbs"), listed("resourceNames")];
    const areNamesKnown = names.length > 0 && names.length === [rule.resourceNames].flat().length;
    return (verbs.length > 0 ? listed("apiGroups") : []).flatMap((group) =>
      listed("resources").map((resource): Permission => {
        const [plural = "", subresource] = resource.split("/");
        const kind = { group, plural, namespaced: !isOne("ClusterRole") };
        return { kind, subresource, verbs, names: areNamesKnown ? names : undefined };
      }),
    );
  });
}

/** The rules of all branches together. Each is read alone, so that one that cannot be read spoils no other. */
function rulesIn(template: string): Record<string, unknown>[] {
  const plain = template.replace(ACTION, UNKNOWN).replace(/^([ \t]*\(computed\))+[ \t]*$/gm, "");
  const body = /^rules:[ \t]*\n((?:[ \t-].*\n?|\n)*)/m.exec(plain)?.[1] ?? "";
  const indent = /^( *)- /m.exec(body)?.[1] ?? "";
  return body.split(new RegExp(`^(?=${indent}- )`, "m")).flatMap((rule) => {
    try {
      return readYaml(rule, "a rule").flat().filter(isRecord);
    } catch {
      return [];
    }
  });
}
