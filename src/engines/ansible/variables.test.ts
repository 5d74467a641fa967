import fc from "fast-check";
import { expect, test } from "vitest";
import { TerminalError } from "../../runtime/outcome.ts";
import { snakeCase, variablesOf } from "./variables.ts";

const watch = { group: "cache.my-example.com", kind: "BigCache", snakeCaseParameters: true };
const inert = (text: string) => ({ __ansible_unsafe: text });
const objectWith = (spec: unknown, metadata = {}) =>
  ({
    apiVersion: "x/v1",
    kind: "BigCache",
    metadata: { name: "a", namespace: "b", ...metadata },
    spec,
  }) as never;

test.each([
  ["size", "size"],
  ["memoryMegabytes", "memory_megabytes"],
  ["already_snake", "already_snake"],
  ["with-dash", "with_dash"],
  ["app.kubernetes.io/name", "app.kubernetes.io/name"],
  ["Capital", "_capital"],
  ["tlsCAFile", "tls_ca_file"],
  ["s3Bucket", "s3_bucket"],
  ["clusterIP", "cluster_ip"],
  ["externalIPs", "external_ips"],
  ["baseURLPath", "base_url_path"],
  ["HTTPProxy", "http_proxy"],
  ["SKIP_IT", "_skip_it"],
  ["xRay", "x_ray"],
])("the key %s is the variable %s, as in Operator SDK", (key, name) => {
  expect(snakeCase(key)).toBe(name);
});

test("the variables are the spec, the object's names, the whole object and then the watch's", () => {
  const spec = { minSize: 1, size: 2, podList: [{ hostName: "h" }], on: true, none: null };
  const asWritten = { minSize: 1, size: 2, podList: [{ hostName: inert("h") }], on: true, none: null };
  expect(variablesOf(objectWith(spec, { managedFields: [{}] }), watch, { size: "{{ min_size }}" })).toEqual({
    min_size: 1,
    size: "{{ min_size }}",
    pod_list: [{ host_name: inert("h") }],
    on: true,
    none: null,
    ansible_operator_meta: { name: inert("a"), namespace: inert("b") },
    _cache_my_example_com_bigcache: {
      apiVersion: inert("x/v1"),
      kind: inert("BigCache"),
      metadata: { name: inert("a"), namespace: inert("b") },
      spec: asWritten,
    },
    _cache_my_example_com_bigcache_spec: asWritten,
  });
  expect(variablesOf(objectWith(spec), { ...watch, snakeCaseParameters: false }, {})).toMatchObject(
    asWritten,
  );
});

test.each([
  [{ labels: { "{{ 1 }}": "a" } }, 'the key "{{ 1 }}" in spec.labels'],
  [{ a: { __ansible_vault: "x" } }, 'the key "__ansible_vault" in spec.a'],
  [{ a: { "--ansible-vault": "x" } }, 'the key "--ansible-vault" in spec.a'],
  [{ ansibleConnection: "ssh" }, "own variable ansible_connection"],
  [{ ansible_operator_meta: { namespace: "other" } }, "own variable ansible_operator_meta"],
  [JSON.parse(`${'{"a":'.repeat(70)}1${"}".repeat(70)}`), "more than 64 levels deep"],
])("the spec %j is refused", (spec, words) => {
  expect(() => variablesOf(objectWith(spec), watch, {})).toThrow(words);
});

test("no string of any object is left for Ansible to evaluate", () => {
  const pieces = ["{{", "}}", "{%", "a", "B", "_", "-", "__ansible_unsafe", "__proto__", "#jinja2"];
  const text = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 3 });
  const { map } = fc.letrec((tie) => ({
    map: fc.dictionary(text, tie("value"), { maxKeys: 3 }),
    value: fc.oneof(
      { maxDepth: 3 },
      text,
      fc.integer(),
      fc.array(tie("value"), { maxLength: 2 }),
      tie("map"),
    ),
  }));
  let passed = 0;
  const check = (value: unknown) => {
    expect(value).not.toBeTypeOf("string");
    if (typeof value !== "object" || value === null) return;
    const entries = Object.entries(value);
    if (entries.length === 1 && entries[0]?.[0] === "__ansible_unsafe" && typeof entries[0][1] === "string")
      return;
    for (const [key, item] of entries) {
      expect(key).not.toMatch(/\{|^__ansible_|^#jinja2/);
      check(item);
    }
  };
  const property = fc.property(map, map, fc.boolean(), (spec, annotations, snakeCaseParameters) => {
    let variables: unknown;
    try {
      variables = variablesOf(objectWith(spec, { annotations }), { ...watch, snakeCaseParameters }, {});
    } catch (error) {
      expect(error).toBeInstanceOf(TerminalError);
      return;
    }
    check(variables);
    passed++;
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
  expect(passed).toBeGreaterThan(100);
});
