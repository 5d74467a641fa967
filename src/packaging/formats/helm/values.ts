import type { Operator } from "../../../runtime/operator.ts";
import { writeYaml } from "../../../wire/yaml.ts";
import { manifestsOf } from "../../manifests.ts";
import type { Install } from "../../manifests-options.ts";
import { type Files, NOTICE } from "../files.ts";
import { SETTINGS, valueAt } from "./settings.ts";

interface Value {
  /** Its path, of one key or two. */
  readonly name: string;
  readonly description: string;
  readonly schema: { readonly type: string; readonly [key: string]: unknown };
  readonly byDefault: unknown;
}

const FLAG = { type: "boolean" };
const EMPTY: Readonly<Record<string, unknown>> = { object: {}, array: [], string: "" };

/** The templates put these in quotes as they are, so each pattern admits nothing that YAML would act on. */
function matching(pattern: string): Value["schema"] {
  return { type: "string", pattern: `^(${pattern})$` };
}

/** An image's name as the chart's values hold it. */
export function imageValues(image: string): { repository: string; tag: string; digest: string } {
  const [, repository = "", tag = "", digest = ""] = /^(.*?)(?::([\w.-]+))?(?:@(.*))?$/.exec(image) ?? [];
  return { repository, tag, digest };
}

function valuesOf(operator: Operator, install: Install): Value[] {
  const { repository, tag, digest } = imageValues(install.image);
  const value = (name: string, byDefault: unknown, schema: Value["schema"], description: string): Value => ({
    name,
    byDefault,
    schema,
    description,
  });
  const namespaces = { type: "array", items: matching("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?") };
  const variables = {
    type: "object",
    propertyNames: { ...matching("[A-Za-z_][\\w.-]*"), not: { const: "SETPOINT_IMAGE" } },
    additionalProperties: { type: ["string", "integer", "boolean"] },
  };
  const objects = manifestsOf(operator, { ...install, serviceMonitor: true, networkPolicy: true });
  return [
    value("image.repository", repository, matching("[\\w\\[][\\w.:/\\[\\]-]*"), "The operator's image."),
    value("image.tag", tag, matching("[\\w.-]*"), "Quote a tag that looks like a number."),
    value("image.digest", digest, matching("(\\w+:[0-9a-f]+)?"), "Such as sha256:…. It wins over the tag."),
    value(
      "watchNamespaces",
      install.scope ?? [],
      namespaces,
      "Watch only these, which must exist. Empty means all.",
    ),
    value(
      "sharded",
      install.sharded,
      FLAG,
      "Let every replica work on a share of the objects, instead of electing one.",
    ),
    value(
      "certificates",
      install.certificates,
      { type: "string", enum: ["operator", "cert-manager"] },
      "Who issues the certificate for webhooks, if there are any: operator or cert-manager.",
    ),
    value(
      "crds.install",
      true,
      FLAG,
      "Turn it off where another release has the CRDs. An uninstall keeps them.",
    ),
    value("serviceMonitor.enabled", install.serviceMonitor, FLAG, "It needs the Prometheus Operator."),
    value("networkPolicy.enabled", install.networkPolicy, FLAG, "Admit only webhook calls and scrapes."),
    value("env", install.env, variables, "Variables for the operator, by name. They are taken literally."),
    ...SETTINGS.map(({ name, field, adds, schema, description }) =>
      value(name, (adds ? undefined : valueAt(objects, field)) ?? EMPTY[schema.type], schema, description),
    ),
  ];
}

/** The values by their first key. Those below one have their second key as their name. */
function grouped(values: readonly Value[]): Map<string, Value | Value[]> {
  const groups = new Map<string, Value | Value[]>();
  for (const value of values) {
    const [first = "", name] = value.name.split(".");
    groups.set(first, name ? [...[groups.get(first) ?? []].flat(), { ...value, name }] : value);
  }
  return groups;
}

function commented({ name, description, byDefault }: Value): string {
  return `# ${description}\n${writeYaml([{ [name]: byDefault }])}`;
}

/** A key that is misspelt, or a switch that is set to null, is refused instead of ignored. */
function schemaOf(values: readonly Value[], more: Readonly<Record<string, object>> = {}): object {
  const own = values.map(({ name, description, schema }) => [name, { description, ...schema }] as const);
  const required = values
    .filter(({ name, schema }) => ["boolean", "integer"].includes(schema.type) || name === "repository")
    .map(({ name }) => name);
  return {
    type: "object",
    additionalProperties: false,
    required,
    properties: { ...Object.fromEntries(own), ...more },
  };
}

/** values.yaml and its schema. The defaults are those of the install. */
export function valueFilesOf(operator: Operator, install: Install): Files {
  const groups = [...grouped(valuesOf(operator, install))];
  const sections = groups.map(([key, group]) =>
    Array.isArray(group)
      ? `${key}:\n${group
          .map(commented)
          .join("")
          .replace(/^(?=.)/gm, "  ")}`
      : commented(group),
  );
  const nested = groups.flatMap(([key, group]) =>
    Array.isArray(group) ? [[key, schemaOf(group)] as const] : [],
  );
  const plain = groups.flatMap(([, group]) => (Array.isArray(group) ? [] : [group]));
  // A parent chart passes `global` down, and by custom switches a dependency with `enabled`.
  const schema = schemaOf(plain, {
    ...Object.fromEntries(nested),
    global: { type: "object" },
    enabled: FLAG,
  });
  return {
    "values.yaml": [`# ${NOTICE}\n`, ...sections].join("\n"),
    "values.schema.json": `${JSON.stringify({ $schema: "http://json-schema.org/draft-07/schema#", ...schema }, null, 2)}\n`,
  };
}
