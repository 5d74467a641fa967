// Metacontroller's CompositeController and DecoratorController, as their files spell them.
import * as z from "zod";
import { resourceName } from "../../schema/kind.ts";
import { isDnsLabel, isDnsSubdomain } from "../../wire/names.ts";
import { type Requirement, requirementsOf } from "../../wire/selector.ts";
import { type EngineKind, goDuration, labelSelector, type Project, type Source } from "../files/index.ts";

export type HookName = "sync" | "finalize" | "customize";

export interface Hook {
  readonly name: HookName;
  readonly version: "v1" | "v2";
  readonly url: URL;
  readonly timeout: number;
  /** Whether an answer with an unknown field is refused. */
  readonly strict: boolean;
  readonly ca?: string;
}

export interface ChildRule {
  readonly kind: EngineKind;
  readonly update: "never" | "recreate" | "inPlace";
  readonly rolling: boolean;
  readonly checks: readonly { readonly type: string; readonly status?: string; readonly reason?: string }[];
}

export interface ParentRule {
  readonly kind: EngineKind;
  readonly labels: readonly Requirement[];
  readonly annotations: readonly Requirement[];
  readonly ignoreStatusChanges: boolean;
}

export interface Declaration {
  readonly type: "composite" | "decorator";
  readonly name: string;
  readonly source: Source;
  readonly parents: readonly ParentRule[];
  readonly children: readonly ChildRule[];
  readonly hooks: { readonly sync: Hook; readonly finalize?: Hook; readonly customize?: Hook };
  readonly generateSelector: boolean;
  /** The fields of the parent that a rolling update holds back. */
  readonly revisionPaths: readonly (readonly string[])[];
  readonly resyncPeriod?: number;
}

const DEFAULT_TIMEOUT = 10_000;
const METHODS = {
  OnDelete: "never",
  Recreate: "recreate",
  InPlace: "inPlace",
  RollingRecreate: "recreate",
  RollingInPlace: "inPlace",
} as const;

function list<Item extends z.ZodType>(item: Item): z.ZodType<z.output<Item>[]> {
  return z.preprocess((value) => value ?? [], z.array(item));
}

export const httpUrl: z.ZodType<URL> = z
  .string()
  .refine((text) => /^https?:\/\//i.test(text) && URL.canParse(text), "must be an http or https URL")
  .transform((text) => new URL(text));

const dnsLabel = z.string().refine(isDnsLabel, "must be lower-case letters, digits and dashes");
const HOOK = z.strictObject({
  version: z.enum(["v1", "v2"]).default("v1"),
  webhook: z.strictObject({
    url: httpUrl.optional(),
    service: z
      .strictObject({
        name: dnsLabel,
        namespace: dnsLabel,
        port: z.int().min(1).max(65_535).default(80),
        protocol: z.enum(["http", "https"]).default("http"),
      })
      .optional(),
    path: z.string().regex(/^\//, 'must start with "/"').optional(),
    timeout: goDuration.optional(),
    responseUnMarshallMode: z.enum(["loose", "strict"]).optional(),
    caBundle: z
      .strictObject({ inline: z.string().includes("BEGIN CERTIFICATE", "must hold a PEM certificate") })
      .optional(),
    // No request is conditional, which a hook that gives ETags answers in full.
    etag: z
      .strictObject({ enabled: z.boolean(), cacheTimeoutSeconds: z.int(), cacheCleanupSeconds: z.int() })
      .partial()
      .nullish(),
  }),
});

const RESOURCE = { apiVersion: z.string().min(1), resource: z.string().min(1) };
const PARENT = {
  ...RESOURCE,
  labelSelector: labelSelector.nullish(),
  ignoreStatusChanges: z.boolean().nullish(),
};
const COMMON = {
  hooks: z.strictObject({ sync: HOOK, finalize: HOOK.nullish(), customize: HOOK.nullish() }),
  resyncPeriodSeconds: z.int().min(0).nullish(),
};

const CHECK = z.strictObject({
  type: z.string(),
  status: z.string().optional(),
  reason: z.string().optional(),
});
const CHILD = z.strictObject({
  ...RESOURCE,
  updateStrategy: z
    .strictObject({
      method: z.enum(["OnDelete", "Recreate", "InPlace", "RollingRecreate", "RollingInPlace"]).optional(),
      statusChecks: z.strictObject({ conditions: list(CHECK) }).nullish(),
    })
    .nullish(),
});
const fieldPath = z.string().regex(/^[^.]+(\.[^.]+)*$/, 'must be a path such as "spec.template"');
const COMPOSITE = z.strictObject({
  parentResource: z.strictObject({
    ...PARENT,
    revisionHistory: z.strictObject({ fieldPaths: list(fieldPath) }).nullish(),
  }),
  childResources: list(CHILD),
  generateSelector: z.boolean().nullish(),
  ...COMMON,
});

// Annotations hold any text, so their values are not checked as labels are.
const ANNOTATION_SELECTOR = z.strictObject({
  matchAnnotations: z.record(z.string(), z.string()).nullish(),
  matchExpressions: list(
    z
      .strictObject({
        key: z.string(),
        operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
        values: list(z.string()),
      })
      .refine(({ operator, values }) => !operator.endsWith("In") || values.length > 0, "needs some values"),
  ),
});
const DECORATED = z.strictObject({ ...PARENT, annotationSelector: ANNOTATION_SELECTOR.nullish() });
const DECORATOR = z.strictObject({
  resources: z.array(DECORATED).min(1),
  attachments: list(
    z.strictObject({
      ...RESOURCE,
      updateStrategy: z
        .strictObject({ method: z.enum(["OnDelete", "Recreate", "InPlace"]).optional() })
        .nullish(),
    }),
  ),
  ...COMMON,
});

const DOCUMENT = z.strictObject({
  apiVersion: z.literal("metacontroller.k8s.io/v1alpha1"),
  kind: z.enum(["CompositeController", "DecoratorController"]),
  metadata: z.looseObject({
    name: z.string().refine(isDnsSubdomain, "must be lower-case letters, digits, dashes and dots"),
  }),
  spec: z.unknown(),
  status: z.unknown().optional(),
});

export function parseDeclaration(source: Source, project: Project): Declaration {
  const { kind, metadata } = source.parse(DOCUMENT);
  const spec = source.at("spec");
  const common = ({
    hooks,
    resyncPeriodSeconds,
  }: z.output<z.ZodObject<typeof COMMON>>): Pick<
    Declaration,
    "name" | "source" | "resyncPeriod" | "hooks"
  > => ({
    name: metadata.name,
    source,
    resyncPeriod: resyncPeriodSeconds ? resyncPeriodSeconds * 1000 : undefined,
    hooks: {
      sync: hookOf("sync", hooks.sync, spec),
      finalize: hooks.finalize ? hookOf("finalize", hooks.finalize, spec) : undefined,
      customize: hooks.customize ? hookOf("customize", hooks.customize, spec) : undefined,
    },
  });
  if (kind === "DecoratorController") {
    const written = spec.parse(DECORATOR);
    return {
      ...common(written),
      type: "decorator",
      parents: rulesOf(written.resources, spec.at("resources"), project, parentRule),
      children: rulesOf(written.attachments, spec.at("attachments"), project, childRule),
      generateSelector: false,
      revisionPaths: [],
    };
  }
  const written = spec.parse(COMPOSITE);
  const { parentResource } = written;
  const paths = parentResource.revisionHistory?.fieldPaths ?? [];
  const at = spec.at("parentResource");
  const { group, version, kind: name } = project.kind(parentResource, at);
  // This gives the project's CRD room for the hook's status and the standard one.
  const parent = project.resource({ group, version, kind: name, status: z.looseObject({}) }, at);
  return {
    ...common(written),
    type: "composite",
    parents: [parentRule(parentResource, parent)],
    children: rulesOf(written.childResources, spec.at("childResources"), project, childRule),
    generateSelector: written.generateSelector ?? false,
    revisionPaths: (paths.length > 0 ? paths : ["spec"]).map((path) => path.split(".")),
  };
}

function rulesOf<Written extends { apiVersion: string; resource: string }, Rule>(
  entries: readonly Written[],
  source: Source,
  project: Project,
  ruleOf: (entry: Written, kind: EngineKind) => Rule,
): Rule[] {
  const seen = new Set<string>();
  return entries.map((entry, index) => {
    const kind = project.kind(entry, source.at(index));
    if (seen.has(resourceName(kind))) source.at(index).refuse(`names ${kind.plural} again: keep one entry`);
    seen.add(resourceName(kind));
    return ruleOf(entry, kind);
  });
}

function parentRule(written: z.output<typeof DECORATED>, kind: EngineKind): ParentRule {
  const { matchAnnotations, matchExpressions = [] } = written.annotationSelector ?? {};
  const exact = Object.entries(matchAnnotations ?? {});
  return {
    kind,
    labels: requirementsOf(written.labelSelector ?? {}),
    annotations: [
      ...exact.map(([key, value]) => ({ key, operator: "In", values: [value] })),
      ...matchExpressions,
    ],
    ignoreStatusChanges: written.ignoreStatusChanges ?? false,
  };
}

function childRule({ updateStrategy }: z.output<typeof CHILD>, kind: EngineKind): ChildRule {
  const method = updateStrategy?.method ?? "OnDelete";
  const checks = updateStrategy?.statusChecks?.conditions ?? [];
  return { kind, update: METHODS[method], rolling: method.startsWith("Rolling"), checks };
}

function hookOf(name: HookName, { version, webhook }: z.output<typeof HOOK>, spec: Source): Hook {
  const { service, path, timeout, responseUnMarshallMode: mode, caBundle } = webhook;
  const behindService =
    service &&
    path &&
    new URL(`${service.protocol}://${service.name}.${service.namespace}:${service.port}${path}`);
  const url =
    webhook.url ??
    (behindService ||
      spec.at("hooks", name, "webhook").refuse("has no address: give url, or service and path"));
  const strict = mode ? mode === "strict" : version === "v2";
  return { name, version, url, timeout: timeout || DEFAULT_TIMEOUT, strict, ca: caBundle?.inline };
}
