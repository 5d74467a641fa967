import * as z from "zod";
import { SetpointError } from "../../wire/errors.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";

/** Go reads a missing field and a null alike, as empty. */
function list<T extends z.ZodType>(item: T): z.ZodType<z.output<T>[]> {
  return z.preprocess((value) => value ?? [], z.array(item));
}

function group<T extends z.ZodRawShape>(shape: T): z.ZodType<z.output<z.ZodObject<T, z.core.$loose>>> {
  return z.preprocess((value) => value ?? {}, z.looseObject(shape));
}

function maybe<T extends z.ZodType>(value: T): z.ZodType<z.output<T> | undefined> {
  return z.preprocess((given) => (given === null || given === "" ? undefined : given), value.optional());
}

const name = z.string().min(1);
/** YAML reads an unquoted 1.20 or true as something else, and the author meant text. */
const text = z.preprocess(
  (value) => (typeof value === "object" ? (value ?? "") : String((value as string | undefined) ?? "")),
  z.string(),
);
const texts = z.preprocess((value) => value ?? {}, z.record(z.string(), text));
const port = z.int().min(0).max(65535);

const rule = z.looseObject({
  apiGroups: maybe(z.array(text)),
  resources: maybe(z.array(text)),
  resourceNames: maybe(z.array(text)),
  nonResourceURLs: maybe(z.array(text)),
  verbs: list(text),
});
const permission = z.looseObject({ serviceAccountName: text, rules: list(rule) });
const container = z.looseObject({
  env: list(z.looseObject({ name })),
  volumeMounts: list(z.looseObject({ name, mountPath: name })),
});
const deployment = z.looseObject({
  name,
  label: texts,
  spec: z.looseObject({
    selector: group({ matchLabels: texts }),
    template: z.looseObject({
      metadata: group({ labels: texts, annotations: texts }),
      spec: z.looseObject({
        serviceAccountName: maybe(name),
        serviceAccount: maybe(name),
        containers: z.array(container).min(1),
        volumes: list(z.looseObject({ name })),
      }),
    }),
  }),
});
const webhook = z.looseObject({
  type: z.enum(["ValidatingAdmissionWebhook", "MutatingAdmissionWebhook", "ConversionWebhook"]),
  generateName: text,
  deploymentName: name,
  containerPort: maybe(port),
  targetPort: maybe(z.union([port, name])),
  webhookPath: maybe(name),
  admissionReviewVersions: list(name),
  rules: list(z.looseObject({ apiGroups: list(text), resources: list(text) })),
  conversionCRDs: list(name),
});
const crd = z.looseObject({ name, version: text, kind: text });
const api = z.looseObject({ group: text, version: name, kind: name });
const apiService = api.extend({ deploymentName: maybe(name), containerPort: maybe(port) });

const schema = z.looseObject({
  metadata: z.looseObject({ name, annotations: texts }),
  spec: z.looseObject({
    version: text,
    replaces: maybe(name),
    skips: list(text),
    minKubeVersion: text,
    installModes: list(z.looseObject({ type: name, supported: maybe(z.boolean()) })),
    install: z.looseObject({
      strategy: z.literal("deployment"),
      spec: group({
        deployments: list(deployment),
        permissions: list(permission),
        clusterPermissions: list(permission),
      }),
    }),
    webhookdefinitions: list(webhook),
    customresourcedefinitions: group({ owned: list(crd), required: list(crd) }),
    apiservicedefinitions: group({ owned: list(apiService), required: list(api) }),
    nativeAPIs: list(api),
    relatedImages: list(z.looseObject({ name: text, image: text })),
  }),
});

/** A ClusterServiceVersion. The lists and maps that we read are always there; other fields are kept as they came. */
export type Csv = z.output<typeof schema>;
export type CsvDeployment = z.output<typeof deployment>;
export type CsvPermission = z.output<typeof permission>;
export type CsvWebhook = z.output<typeof webhook>;

export function readCsv(object: UnknownObject, place: string): Csv {
  const { data, error } = schema.safeParse(object);
  if (data) return data;
  const { path, message } = error.issues[0] as z.core.$ZodIssue;
  throw new SetpointError(
    `${place}: ${oneLine(z.core.toDotPath(path))} of the ClusterServiceVersion is wrong (${oneLine(message)}): correct it.`,
  );
}
