import { readFileSync } from "node:fs";
import { join } from "node:path";
import { transformSync } from "esbuild";
import fc from "fast-check";
import { expect, test } from "vitest";
import { SetpointError } from "../../wire/errors.ts";
import { readObjects } from "../../wire/yaml.ts";
import { write } from "../fixtures/cli.ts";
import { crd, PLAIN_TSC, project, typeErrors } from "./fixtures/project.ts";
import { planImport } from "./plan.ts";

const GADGETS = readObjects(readFileSync(new URL("fixtures/gadgets.yaml", import.meta.url)), "gadgets.yaml");
const SAME = `type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
  const same = <A, B>(yes: Same<A, B>) => yes;`;

const filesOf = (...crds) =>
  Object.fromEntries(planImport(crds.map((each) => ({ crd: each, source: "a.yaml" }))).write);
const object = (properties, more = {}) => ({ type: "object", properties, ...more });

function errorsIn(crds, use = "") {
  const folder = project({ "use.ts": `import * as k from "./kinds/index.js";\n${SAME}\n${use}` });
  write(join(folder, "kinds"), filesOf(...crds));
  return typeErrors(folder) + typeErrors(folder, [...PLAIN_TSC, "use.ts"]);
}

test("each sort of field has its exact type, when read and when written", () => {
  const use = `
    import type { InputOf, ObjectOf, UnknownObject } from "setpoint";
    import type { Pod, PodSpec } from "setpoint/kinds";
    import type { GadgetPolicy, GadgetSpec as Spec, GadgetSpecInput } from "./kinds/import.example.com_gadgets_v1.js";
    declare const [read, pod, podSpec]: [ObjectOf<typeof k.Gadget>, Pod, PodSpec];
    same<typeof read.spec, Spec>(true);
    same<k.Gadget["apiVersion"], "import.example.com/v1">(true);
    same<k.GadgetV1beta1["whatever"], unknown>(true);
    same<Spec["size"], "small" | "large">(true);
    same<Spec["replicas"], number>(true);
    same<Spec["level"], -1 | 2 | undefined>(true);
    same<Spec["port"], string | number | undefined>(true);
    same<Spec["note"], string | null | undefined>(true);
    same<Spec["limits"][string], number>(true);
    same<Spec["grid"], readonly (readonly (number | null)[])[] | undefined>(true);
    same<Spec["policies"], readonly GadgetPolicy[] | undefined>(true);
    same<GadgetPolicy["action"], string>(true);
    same<Spec["anything"], unknown>(true);
    same<NonNullable<Spec["extras"]>["known"], boolean | undefined>(true);
    same<NonNullable<Spec["values"]>["other"], unknown>(true);
    same<Spec["manifest"], UnknownObject | undefined>(true);
    same<Spec["max-age.days"], number | undefined>(true);

    export const least: InputOf<typeof k.Gadget> = { metadata: {}, spec: { size: "small" } };
    export const writtenBack: InputOf<typeof k.Gadget> = read;
    const spec = (fields: Partial<GadgetSpecInput>) => fields;
    spec({ policies: [{}], values: podSpec, manifest: pod, extras: { other: 1 }, selfSigned: {}, constructor: "a" });
    spec({ manifest: { apiVersion: "v1", kind: "A", data: 1 }, template: { apiVersion: "v1", kind: "A" } });
    // @ts-expect-error
    export const sizeless: GadgetSpecInput = {};
    // @ts-expect-error
    spec({ replicsa: 1 });
    // @ts-expect-error
    spec({ labels: { a: 1 } });
    // @ts-expect-error
    spec({ selfSigned: { pruned: true } });
    // @ts-expect-error
    spec({ template: { data: "no kind" } });
    // @ts-expect-error
    k.GadgetV1alpha1;`;
  expect(errorsIn(GADGETS, use)).toBe("");
});

test("descriptions, defaults and deprecations become doc comments", () => {
  const files = filesOf(...GADGETS);
  const v1 = files["import.example.com_gadgets_v1.ts"];
  expect(v1).toContain("/** A thing with every sort of field. */\nexport const Gadget:");
  expect(v1).toContain("  /** How big it is. */\n  readonly size:");
  expect(v1).toContain('  /** @default {"cpu":1,"memory":2} */\n  readonly limits:');
  expect(files["import.example.com_gadgets_v1beta1.ts"]).toContain(
    "/** @deprecated Use v1. */\nexport const",
  );
});

test("an old v1beta1 CRD keeps unknown fields, and may have no schema", () => {
  const old = (kind, more) => ({
    ...crd({ kind }),
    apiVersion: "apiextensions.k8s.io/v1beta1",
    spec: { group: "example.com", version: "v1", names: { kind, plural: `${kind.toLowerCase()}s` }, ...more },
  });
  const port = { anyOf: [{ type: "string" }, { type: "integer" }] };
  const validation = {
    openAPIV3Schema: { required: ["spec"], properties: { spec: { properties: { port } } } },
  };
  const crds = [
    old("Bare"),
    old("Loose", { validation }),
    old("Tight", { validation, preserveUnknownFields: false }),
  ];
  const use = `same<k.Bare["spec"], unknown>(true);
    same<k.Loose["spec"]["port"], string | number | undefined>(true);
    same<k.Loose["spec"]["other"], unknown>(true);
    same<keyof k.Tight["spec"], "port">(true);`;
  expect(errorsIn(crds, use)).toBe("");
});

test("awkward and clashing names all compile, and each means its own kind", () => {
  const leaf = (type) => object({ a: { type, default: type === "string" ? "" : 0 } });
  const spec = object({
    "a-b": leaf("string"),
    a_b: leaf("number"),
    aB: leaf("integer"),
    input: leaf("string"),
    名: leaf("string"),
    "": leaf("number"),
    toString: { type: "string" },
  });
  const kinds = [
    "Object",
    "Record",
    "Kind",
    "class",
    "setpoint",
    "my-thing",
    "Array",
    "Promise",
    "Widget",
    "WidgetV1",
  ];
  const crds = [
    ...kinds.map((kind) => crd({ kind, spec })),
    ...["a.example.com", "a.example.org", "3scale.net", "a-b.io", "a.b.io"].map((group) =>
      crd({ group, kind: "Cluster" }),
    ),
    crd({ kind: "Many", versions: ["v1alpha1", "v2beta1", "v10", "v2", "d", "x-1", "x--1"] }),
  ];
  const use = `same<k.MyThing["kind"] | k.Class["kind"] | k.Object["kind"], "my-thing" | "class" | "Object">(true);
    same<k.AExampleOrgCluster["apiVersion"], "a.example.org/v1">(true);
    same<k._3scaleCluster["apiVersion"], "3scale.net/v1">(true);
    same<k.Many["apiVersion"], "example.com/v10">(true);
    // @ts-expect-error
    k.Cluster;`;
  expect(errorsIn(crds, use)).toBe("");
  expect(filesOf(...[...crds].reverse())).toEqual(filesOf(...crds));
});

const PIECES = [
  "*/",
  "/*",
  "*",
  "/",
  "\n",
  "\r",
  "\u2028",
  "\u202e",
  "\ud800",
  "\0",
  '"',
  "`",
  "\\",
  "${a}",
  " ",
  "a",
  "é",
  "@ts-expect-error",
  "//# sourceMappingURL=a",
  "export const b = 1;",
  "__proto__",
  "x".repeat(120),
];
const text = fc.array(fc.constantFrom(...PIECES), { maxLength: 6 }).map((pieces) => pieces.join(""));

test("no text of a CRD becomes code, or a directive", () => {
  const code = (file) => transformSync(file, { loader: "ts", minifyWhitespace: true }).code;
  const sample = fc.sample(fc.tuple(text, text), { seed: 1, numRuns: 300 });
  const fields = sample.map(([a, b]) => [
    a,
    object({ [b]: { type: "string", enum: [a, b], default: a, description: b } }, { description: a }),
  ]);
  const hostile = crd({ spec: object(Object.fromEntries(fields)) });
  const description = PIECES.join("");
  Object.assign(hostile.spec.versions[0], { deprecated: true, deprecationWarning: description });
  Object.assign(hostile.spec.versions[0].schema.openAPIV3Schema, { description });
  const file = filesOf(hostile)["example.com_widgets_v1.ts"];
  expect(code(file)).toBe(code(filesOf(crd())["example.com_widgets_v1.ts"]));
  expect(file).not.toMatch(/[^\P{C}\n]|\u2028/u);
  const names = [...new Set(sample.map(([a]) => JSON.stringify(a).replaceAll("\u2028", "\\u2028")))].join(
    " | ",
  );
  expect(errorsIn([hostile], `same<keyof NonNullable<k.Widget["spec"]>, ${names}>(true);`)).toBe("");
});

test("any schema either compiles or is refused in one line", () => {
  const junk = fc.constantFrom(null, "text", 1, 2n ** 60n, [], [null], {}, true);
  const mostly = (usual) => fc.oneof({ arbitrary: usual, weight: 40 }, junk);
  const { schema } = fc.letrec((tie) => {
    const inner = fc.oneof({ maxDepth: 3 }, fc.constant({ type: "string" }), tie("schema"), tie("schema"));
    const flag = mostly(fc.boolean());
    const name = fc.constantFrom("a", "items", "kind", "metadata", "input", "valueOf", "__proto__");
    const fields = {
      type: mostly(fc.constantFrom("object", "object", "array", "string", "integer")),
      properties: mostly(fc.dictionary(name, inner, { maxKeys: 3 })),
      items: mostly(inner),
      additionalProperties: mostly(inner),
      required: mostly(fc.array(name)),
      enum: mostly(fc.array(junk, { maxLength: 1 })),
      default: junk,
      nullable: flag,
      "x-kubernetes-embedded-resource": flag,
      "x-kubernetes-preserve-unknown-fields": flag,
    };
    return { schema: fc.record(fields, { requiredKeys: [] }) };
  });
  const accepted = fc.sample(schema, { seed: 1, numRuns: 600 }).flatMap((spec, at) => {
    const each = crd({ kind: `K${at}x`, spec });
    try {
      filesOf(each);
      return [each];
    } catch (error) {
      if (error instanceof SetpointError && !error.message.includes("\n")) return [];
      throw error;
    }
  });
  expect(accepted.length).toBeGreaterThan(200);
  expect(errorsIn(accepted)).toBe("");
});

const withSpec = (change) => ({ ...crd(), spec: { ...crd().spec, ...change } });
const nested = (depth) => (depth === 0 ? {} : object({ a: nested(depth - 1) }));

test.each([
  [withSpec({ group: "../up" }), 'spec.group is "../up"'],
  [withSpec({ names: { kind: 'A"; run()', plural: "as" } }), "spec.names.kind is"],
  [withSpec({ names: { kind: "A" } }), "spec.names.plural is missing"],
  [withSpec({ scope: "namespaced" }), "spec.scope must be"],
  [withSpec({ versions: [] }), "lists no versions"],
  [withSpec({ versions: [{ name: "v1", served: "false" }] }), '"served" of v1 must be true or false'],
  [withSpec({ versions: [{ name: "v1", served: true }] }), "v1 has no schema"],
  [withSpec({ versions: [{ name: "v1", served: false }] }), "None of the CRDs serves a version"],
  [crd({ versions: ["v1", "v1"] }), "the version v1 twice"],
  [crd({ versions: ["v1/../x"] }), "a version's name is"],
  [
    crd({ spec: object({ a: { type: "int" } }) }),
    'a.yaml: the CRD widgets.example.com is invalid: in v1, the schema of .spec.a has the type "int"',
  ],
  [crd({ spec: { $ref: "#/a" } }), "has a $ref"],
  [crd({ spec: { required: true } }), 'has true for "required": give a list'],
  [crd({ spec: nested(70) }), "nested more than 64 deep"],
])("a wrong CRD is refused (%#)", (wrong, message) => {
  expect(() => filesOf(wrong)).toThrow(message);
});

test("the deepest schema that is accepted compiles", () => {
  const deep = (depth) => object({ a: depth === 0 ? { type: "string", default: "" } : deep(depth - 1) });
  expect(errorsIn([crd({ spec: deep(62) })])).toBe("");
});
