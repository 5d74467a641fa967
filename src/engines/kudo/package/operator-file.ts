// The keys of a package's operator.yaml.
import * as z from "zod";
import { isDnsSubdomain } from "../../../wire/names.ts";

export const API_VERSION = z.literal("kudo.dev/v1beta1").optional();

/** Versions are often left unquoted. */
const version = z.union([z.string().min(1), z.number()], { error: "must be a version" }).transform(String);
const name = z.string().min(1).max(253);
const strategy = z.enum(["serial", "parallel"]).default("serial");
const resources = z.array(name).min(1);

const pipe = z
  .strictObject({
    file: name.optional(),
    envFile: name.optional(),
    kind: z.enum(["Secret", "ConfigMap"]),
    key: z.string().regex(/^[\w-]+$/, "must be letters, digits, dashes and underscores"),
  })
  .refine(({ file, envFile }) => !file !== !envFile, "needs a file or an envFile: give one of the two");

const task = z.discriminatedUnion("kind", [
  z.strictObject({ name, kind: z.literal(["Apply", "Delete"]), spec: z.strictObject({ resources }) }),
  z.strictObject({ name, kind: z.literal("Toggle"), spec: z.strictObject({ parameter: name, resources }) }),
  z.strictObject({
    name,
    kind: z.literal("Pipe"),
    spec: z.strictObject({ pod: name, pipe: z.array(pipe).min(1) }),
  }),
  z.strictObject({
    name,
    kind: z.literal("KudoOperator"),
    spec: z.strictObject({
      package: name,
      instanceName: z.string().refine(isDnsSubdomain, "must be the name of an object").optional(),
      appVersion: version.optional(),
      operatorVersion: version.optional(),
      parameterFile: name.optional(),
    }),
  }),
  z.strictObject({
    name,
    kind: z.literal("Dummy"),
    spec: z
      .strictObject({
        wantErr: z.boolean().optional(),
        fatal: z.boolean().optional(),
        done: z.boolean().optional(),
      })
      .nullish(),
  }),
]);

const step = z.strictObject({ name, tasks: z.array(name).min(1) });
const phase = z.strictObject({ name, strategy, steps: z.array(step).min(1) });

export const OPERATOR_FILE = z.strictObject({
  apiVersion: API_VERSION,
  name: z
    .string()
    .max(54)
    .regex(/^[a-z]([-a-z0-9]*[a-z0-9])?$/, "must be lower-case letters, digits and dashes"),
  description: z.string().optional(),
  operatorVersion: version,
  appVersion: version.optional(),
  kudoVersion: version.optional(),
  kubernetesVersion: version.optional(),
  maintainers: z.array(z.unknown()).nullish(),
  url: z.string().optional(),
  tasks: z.array(task),
  plans: z.record(name, z.strictObject({ strategy, phases: z.array(phase).min(1) })),
});

export type OperatorFile = z.output<typeof OPERATOR_FILE>;
export type Task = z.output<typeof task>;

export function templatesOf(task: Task): readonly string[] {
  if (task.kind === "Dummy") return [];
  if (task.kind === "Pipe") return [task.spec.pod];
  if (task.kind === "KudoOperator") return task.spec.parameterFile ? [task.spec.parameterFile] : [];
  return task.spec.resources;
}
