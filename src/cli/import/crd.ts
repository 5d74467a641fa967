import { SetpointError } from "../../wire/errors.ts";
import { isDnsLabel, isDnsSubdomain } from "../../wire/names.ts";
import { isRecord, type KubeObject } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";

/** A CRD, and the file or server that it came from. */
export interface Found {
  readonly crd: KubeObject;
  readonly source: string;
}

/** What names one version of a kind. Each part has been checked, so it is safe in a path and in code. */
export interface Identity {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly plural: string;
}

/** One served version of a CRD. */
export interface Served extends Identity {
  readonly namespaced: boolean;
  readonly schema: unknown;
  /** The server prunes nothing, as was the default in apiextensions.k8s.io/v1beta1. */
  readonly keepsUnknown: boolean;
  readonly statusSubresource: boolean;
  readonly deprecation?: string;
  /** Throws an error that names the source, the CRD and the version. */
  readonly refuse: (problem: string) => never;
}

const CURRENT = "apiextensions.k8s.io/v1";
const OLD = "apiextensions.k8s.io/v1beta1";

export function isCrd(value: unknown): boolean {
  return isRecord(value) && value.kind === "CustomResourceDefinition";
}

export function recordAt(value: unknown, key: string): Record<string, unknown> {
  const found = isRecord(value) ? value[key] : undefined;
  return isRecord(found) ? found : {};
}

function isName(text: unknown): text is string {
  return typeof text === "string" && isDnsLabel(text) && /^[a-z]/.test(text);
}

/** What is wrong with the parts, by the API server's rules. */
export function identityProblem(parts: Record<keyof Identity, unknown>): string | undefined {
  const { group, version, kind, plural } = parts;
  const wrong = (field: string, value: unknown, example: string): string =>
    `${field} is ${value == null ? "missing" : shown(value)}: give one such as "${example}"`;
  if (!isDnsSubdomain(group)) return wrong("spec.group", group, "example.com");
  if (typeof kind !== "string" || !isName(kind.replace(/[A-Z]/g, "a")))
    return wrong("spec.names.kind", kind, "Widget");
  if (!isName(plural)) return wrong("spec.names.plural", plural, "widgets");
  return isName(version) ? undefined : wrong("a version's name", version, "v1");
}

export function shown(value: unknown): string {
  if (typeof value === "string") return JSON.stringify(oneLine(value, 80));
  if (isRecord(value)) return "a mapping";
  return Array.isArray(value) ? "a list" : String(value);
}

export function servedVersions({ crd, source }: Found): Served[] {
  const title = `${source}: the CRD ${oneLine(crd.metadata?.name ?? "with no name")}`;
  const refuse = (problem: string): never => {
    throw new SetpointError(`${title} is invalid: ${problem}.`);
  };
  const flag = (field: string, value: unknown, otherwise?: boolean): boolean => {
    const given = value ?? otherwise;
    return typeof given === "boolean" ? given : refuse(`${field} must be true or false, without quotes`);
  };
  if (crd.apiVersion !== CURRENT && crd.apiVersion !== OLD)
    refuse(`its apiVersion is ${shown(crd.apiVersion)}: use ${CURRENT}`);
  const old = crd.apiVersion === OLD;
  const spec = recordAt(crd, "spec");
  const { kind, plural } = recordAt(spec, "names");
  const scope = spec.scope ?? (old ? "Namespaced" : undefined);
  const versions = spec.versions ?? (old ? [{ name: spec.version, served: true }] : undefined);
  if (!Array.isArray(versions) || versions.length === 0 || !versions.every(isRecord))
    return refuse("spec.versions lists no versions: give the whole CRD");
  if (scope !== "Namespaced" && scope !== "Cluster") refuse('spec.scope must be "Namespaced" or "Cluster"');

  const seen = new Set<string>();
  return versions.flatMap((each): Served[] => {
    const parts = { group: spec.group, version: each.name, kind, plural };
    const problem = identityProblem(parts);
    if (problem) refuse(problem);
    const identity = parts as Identity;
    const { version } = identity;
    if (seen.has(version)) refuse(`it lists the version ${version} twice: remove one`);
    seen.add(version);
    if (!flag(`"served" of ${version}`, each.served)) return [];
    const schema =
      recordAt(each, "schema").openAPIV3Schema ??
      (old ? (recordAt(spec, "validation").openAPIV3Schema ?? {}) : undefined);
    if (schema === undefined) refuse(`${version} has no schema.openAPIV3Schema: give the whole CRD`);
    const warning = typeof each.deprecationWarning === "string" ? each.deprecationWarning : "";
    return [
      {
        ...identity,
        namespaced: scope === "Namespaced",
        schema,
        keepsUnknown: flag("spec.preserveUnknownFields", spec.preserveUnknownFields, old),
        statusSubresource: [each, spec].some((holder) => recordAt(holder, "subresources").status),
        deprecation: flag(`"deprecated" of ${version}`, each.deprecated, false) ? warning : undefined,
        refuse: (fault) => refuse(`in ${version}, ${fault}`),
      },
    ];
  });
}
