import { describe, expect, test } from "vitest";
import { field, mutation, operator, resource, validation, z } from "../../src/index.ts";
import { ConfigMap, Secret, ValidatingWebhookConfiguration } from "../../src/kinds/index.ts";
import { registeredName } from "../../src/webhooks/registration/names.ts";
import { rig } from "./fixtures/rig.ts";

const { serve, namespace, kubectl } = await rig();
const Range = resource({
  group: "admission.webhooks.example.com",
  version: "v1",
  kind: "Range",
  spec: z.object({
    from: z.int().optional(),
    unit: z.string().optional(),
    size: field.int64().optional(),
    even: z
      .int()
      .refine((n) => n % 2 === 0, "must be even")
      .optional(),
    extra: z.record(z.string(), z.unknown()).optional(),
  }),
});
const map = (name, data = {}) => ({ metadata: { name }, data });
const refuseAll = validation(ConfigMap, { validate: (_, ctx) => ctx.deny("closed") });

test("kubectl shows each denied field, and the warnings", async () => {
  const { name } = await serve([
    validation(ConfigMap, {
      validate(_, ctx) {
        ctx.warn("think again");
        ctx.deny("data.a", "is wrong");
        ctx.deny("data.b", "is \u001b[31mworse\nstill");
      },
    }),
  ]);
  const input = JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", ...map("x") });
  expect((await kubectl(["apply", "-n", name, "-f", "-"], input)).stderr).toBe(
    'Warning: think again\nThe ConfigMap "x" is invalid: \n* data.a: is wrong\n* data.b: is [31mworse still\n',
  );
});

test("a webhook sees the operation, the old object, the user and the dry run", async () => {
  const seen = [];
  const { client } = await serve([
    validation(ConfigMap, {
      operations: ["create", "update", "delete"],
      selector: { watched: "yes" },
      validate({ data }, { operation, old, user, dryRun }) {
        seen.push([operation, data.n, old?.data.n, user.username, dryRun]);
      },
    }),
  ]);
  const ann = client.derive({ impersonate: { user: "ann", groups: ["system:masters"] } });
  await ann.create(ConfigMap, map("other"));
  await ann.create(ConfigMap, { metadata: { name: "x", labels: { watched: "yes" } }, data: { n: "1" } });
  await ann.patch(ConfigMap, "x", { data: { n: "2" } }, { dryRun: true });
  await ann.delete(ConfigMap, "x");
  expect(seen).toEqual([
    ["create", "1", undefined, "ann", false],
    ["update", "2", "1", "ann", true],
    ["delete", "1", "1", "ann", false],
  ]);
});

test("mutations run in order, and damage no unknown field or large integer", async () => {
  const { client } = await serve([
    mutation(Range, {
      mutate({ spec }) {
        spec.unit ??= "m";
        spec.extra.list.unshift(0);
        spec.extra["a/b~c"] = 2n ** 62n + 1n;
        delete spec.extra.gone;
      },
    }),
    mutation(Range, { name: "second", mutate: ({ spec }) => void (spec.unit += "m") }),
  ]);
  const size = 2n ** 53n + 1n;
  const extra = { list: [size, 1.5], gone: 1, deep: { constructor: "x" } };
  const { spec } = await client.create(Range, { metadata: { generateName: "a-" }, spec: { size, extra } });
  expect(spec).toEqual({
    unit: "mm",
    size,
    extra: { list: [0, size, 1.5], deep: { constructor: "x" }, "a/b~c": 2n ** 62n + 1n },
  });
});

test("validation enforces refinements, but not on a value that was stored before", async () => {
  const space = await namespace();
  const { client } = space;
  const lax = await space.run(operator({ name: "hooks", webhooks: [mutation(Range, { mutate() {} })] }));
  await client.create(Range, { metadata: { name: "old" }, spec: { even: 1 } });
  await lax.stop();
  await space.run(operator({ name: "hooks", webhooks: [validation(Range)] }));
  await expect(client.create(Range, { metadata: { name: "a" }, spec: { even: 3 } })).rejects.toThrow(
    "spec.even: must be even",
  );
  expect((await client.patch(Range, "old", { spec: { from: 1 } })).spec).toEqual({ even: 1, from: 1 });
});

test("a mutation that trips over a malformed object blames the object", async () => {
  const { client } = await serve([mutation(Range, { mutate: ({ spec }) => void spec.unit.trim() })]);
  await expect(client.create(Range, { metadata: { name: "a" }, spec: { unit: 5 } })).rejects.toThrow(
    /spec\.unit: .*expected string/,
  );
});

test("a deleted object can always lose its finalizers", async () => {
  const space = await namespace();
  const { client } = space;
  await client.create(ConfigMap, { metadata: { name: "x", finalizers: ["example.com/hold"] } });
  await space.run(operator({ name: "hooks", webhooks: [refuseAll] }));
  await client.delete(ConfigMap, "x");
  const release = { metadata: { finalizers: null } };
  await expect(client.patch(ConfigMap, "x", { ...release, data: { a: "b" } })).rejects.toThrow("closed");
  await client.patch(ConfigMap, "x", release);
  expect(await client.find(ConfigMap, "x")).toBeUndefined();
});

describe("a webhook that fails", () => {
  const faults = {
    throws: () => Promise.reject(new Error("broken")),
    hangs: () => new Promise(() => {}),
    returns: () => false,
    edits: (object) => void (object.data.a = "b"),
  };
  const faulty = (options) =>
    validation(ConfigMap, { ...options, validate: (object) => faults[object.metadata.name]?.(object) });

  test("refuses the request with the reason, and goes on serving", async () => {
    const { client } = await serve([faulty({})]);
    const create = (name) => client.create(ConfigMap, map(name, { a: "a" }));
    await expect(create("throws")).rejects.toThrow("the webhook failed: broken");
    await expect(create("returns")).rejects.toThrow("Call ctx.deny to refuse");
    await expect(create("edits")).rejects.toThrow("read only");
    await create("fine");
  });

  test('lets the request through under "Ignore"', async () => {
    const { client, running } = await serve([faulty({ failurePolicy: "Ignore", timeout: "2s" })]);
    const warnings = [];
    await client.derive({ onWarning: (text) => warnings.push(text) }).create(ConfigMap, map("throws"));
    expect(warnings).toEqual(["The webhook /validate/configmap failed, and was skipped: broken"]);
    await client.create(ConfigMap, map("hangs"));
    expect(running.logs.at(-1).error).toBe("it did not finish within its timeout of 2 s.");
  });
});

test("reads find what was made a moment ago, keep to the namespace, and leak no Secret", async () => {
  const { client, running } = await serve([
    validation(ConfigMap, {
      reads: [Secret],
      async validate({ data }, ctx) {
        const secret = await ctx.get(Secret, data.secret, { namespace: data.namespace });
        if (!secret) return ctx.deny("data.secret", `is not among ${(await ctx.list(Secret)).length}`);
        ctx.log.info(`Read ${atob(secret.data.key)}`);
        ctx.deny(`holds ${atob(secret.data.key)}`);
      },
    }),
  ]);
  const create = (data) => client.create(ConfigMap, map("x", data));
  await expect(create({ secret: "s" })).rejects.toThrow("data.secret: is not among 0");
  await client.create(Secret, { metadata: { name: "s" }, stringData: { key: "hunter2hunter2" } });
  await expect(create({ secret: "s" })).rejects.toThrow("holds [redacted]");
  await expect(create({ secret: "s", namespace: "default" })).rejects.toThrow(
    "unless it declares otherNamespaces",
  );
  await expect(create({ secret: "../s" })).rejects.toThrow("is not among");
  expect(running.logs.map(({ message }) => message)).toContain("Read [redacted]");
});

test("under the test kit, webhooks keep to their namespace and go with their operator", async () => {
  const [{ name, client, running }, beside] = await Promise.all([serve([refuseAll]), namespace()]);
  await expect(client.create(ConfigMap, map("x"))).rejects.toMatchObject({ code: 403 });
  await beside.client.create(ConfigMap, map("x"));
  const again = await running.restart();
  await expect(client.create(ConfigMap, map("x"))).rejects.toThrow("closed");
  expect(await client.find(ValidatingWebhookConfiguration, registeredName("hooks", [name]))).toBeDefined();
  await again.stop();
  await client.create(ConfigMap, map("x"));
  expect(await client.find(ValidatingWebhookConfiguration, registeredName("hooks", [name]))).toBeUndefined();
});
