import { describe, expect, test } from "vitest";
import { type Resource, resource, type UnknownObject, z } from "../../src/index.ts";
import { sites } from "./fixtures/sites.ts";

const group = "example.com";
const { v2, v3 } = sites(group);
const metadata = { name: "a", namespace: "ns", uid: "u", labels: { team: "x" }, annotations: { note: "y" } };
const standard = { observedGeneration: 3, conditions: [{ type: "Ready", status: "True" }] };
const objectOf = (version: string, spec: unknown, status?: object): UnknownObject => ({
  apiVersion: `${group}/${version}`,
  kind: "Site",
  metadata,
  spec,
  ...(status && { status: { ...status, ...standard } }),
});
type Versioned = Pick<Resource<string, string, unknown, unknown>, "definition">;
const to = (version: string, object: UnknownObject, kind: Versioned = v3): UnknownObject =>
  kind.definition.convert!(object, `${group}/${version}`);
const edited = (object: UnknownObject, change: object): UnknownObject => ({
  ...object,
  spec: { ...(object.spec as object), ...change },
});

const ports = [
  { name: "http", port: 80, public: true },
  { name: "admin", port: 81 },
];
const spec = {
  image: { repository: "web", tag: "1" },
  replicas: 2,
  tls: { issuer: "ca" },
  ports,
  tier: "paid",
};
const rich = objectOf("v3", spec, { readyReplicas: 1, url: "https://a" });

describe("converting", () => {
  test("follows the chain, carrying metadata, standard status and large integers", () => {
    const quota = 2n ** 63n - 1n;
    expect(to("v3", objectOf("v1", { image: "web:1", size: 2, quota }, { ready: 1 }))).toStrictEqual(
      objectOf("v3", { image: spec.image, replicas: 2, quota, tier: "free" }, { readyReplicas: 1 }),
    );
  });

  test("keeps what either side lacks, and leaves no trace after the way back", () => {
    const old = to("v1", rich);
    expect(Object.keys(old.spec as object).sort()).toEqual(["image", "ports", "size"]);
    expect(to("v3", old)).toStrictEqual(rich);
    const legacy = objectOf("v1", { image: "web", size: 1, legacy: true });
    expect(to("v1", to("v3", legacy))).toStrictEqual(legacy);
  });

  test("an old client's edits and the newer fields both survive", () => {
    const changed = [{ name: "new", port: 1 }, ports[1], { name: "http", port: 8080 }];
    expect(to("v3", edited(to("v1", rich), { size: 5, ports: changed })).spec).toEqual({
      ...spec,
      replicas: 5,
      ports: [changed[0], changed[1], { name: "http", port: 8080, public: true }],
    });
  });

  test("an item that replaces another inherits nothing from it", () => {
    const changed = [{ name: "other", port: 80 }, ports[1]];
    expect(to("v3", edited(to("v1", rich), { ports: changed })).spec).toEqual({ ...spec, ports: changed });
  });

  test("a kept value yields to an edit that it would contradict", () => {
    const odd = objectOf("v3", { ...spec, image: { repository: "host:5000/web" } });
    expect(to("v3", to("v1", odd))).toStrictEqual(odd);
    expect(to("v3", edited(to("v1", odd), { image: "db:5000/web" })).spec).toEqual({
      ...spec,
      image: { repository: "db", tag: "5000/web" },
    });
  });

  test("items that the old version cannot hold, and their order, outlive an edit of the list", () => {
    const names = { group, kind: "Site" };
    const old = resource({
      ...names,
      version: "v1",
      spec: z.object({ ports: z.record(z.string(), z.int()) }),
    });
    const item = z.object({ name: z.string(), port: z.int(), udp: z.boolean().optional() });
    const current = resource({
      ...names,
      version: "v2",
      spec: z.object({ ports: z.array(item) }),
      previous: {
        resource: old,
        up: ({ spec }) => ({
          spec: { ports: Object.entries(spec.ports).map(([name, port]) => ({ name, port })) },
        }),
        down: ({ spec }) => ({
          spec: { ports: Object.fromEntries(spec.ports.filter((p) => !p.udp).map((p) => [p.name, p.port])) },
        }),
      },
    });
    const list = [
      { name: "z", port: 1 },
      { name: "dns", port: 53, udp: true },
      { name: "a", port: 2 },
    ];
    const seen = to("v1", objectOf("v2", { ports: list }), current);
    expect(to("v2", edited(seen, { ports: { a: 3, b: 4, z: 1 } }), current).spec).toEqual({
      ports: [list[0], list[1], { name: "a", port: 3 }, { name: "b", port: 4 }],
    });
  });

  test.each([
    "not JSON",
    '{"path":1}',
    '[{"path":["spec","tls"],"value":5}]',
    '[{"path":["spec","__proto__"],"value":{"polluted":true}},{"path":["spec","__proto__","x"],"value":1}]',
    '[{"path":["metadata"],"value":{}},{"path":["status","conditions"],"value":[]},{"path":[]}]',
    `[{"path":["spec","tls"],"value":${"[".repeat(5000)}${"]".repeat(5000)}}]`,
  ])("a damaged annotation changes nothing (%#)", (text) => {
    const clean = objectOf("v1", { image: "web", size: 1 }, {});
    const annotations = { ...metadata.annotations, "kept.setpoint.dev/v2": text };
    expect(to("v2", { ...clean, metadata: { ...metadata, annotations } })).toStrictEqual(to("v2", clean));
  });

  test("the fragments that server-side apply sends convert, and gain no defaults", () => {
    expect(to("v3", objectOf("v1", { image: "web" })).spec).toEqual({ image: { repository: "web" } });
    expect(to("v3", objectOf("v1", { quota: 1 })).spec).toEqual({ quota: 1 });
    expect(to("v3", objectOf("v1", undefined))).not.toHaveProperty("spec");
  });

  test("a failure names the object, the versions and the cause", () => {
    expect(() => to("v3", objectOf("v1", { image: "unconvertible", size: 1 }))).toThrow(
      "The Site ns/a cannot be converted from v1 to v2: that image has no name.",
    );
    expect(() => to("v9", rich)).toThrow(/from example.com\/v3 to example.com\/v9: run a release/);
    expect(() => to("v1", edited(rich, { tls: { issuer: "x".repeat(300_000) } }))).toThrow(/256 KiB/);
  });

  test.each([
    [() => ({ spec: { n: "1" } }), "in v2, spec.n must be of type integer"],
    [() => ({ spec: { n: Number.NaN } }), "the result.spec.n is NaN"],
    [async () => ({ spec: { n: 1 } }), "is a Promise"],
    [() => ({ n: 1 }), "must return an object with a spec"],
  ])("a wrong result is refused, not stored (%#)", (up, message) => {
    const base = { group, kind: "Site", spec: z.object({ n: z.int() }) };
    const previous = { resource: resource({ ...base, version: "v1" }), up: up as never, down: up as never };
    const kind = resource({ ...base, version: "v2", previous });
    expect(() => to("v2", objectOf("v1", { n: 1 }), kind)).toThrow(message);
  });
});

describe("declaring", () => {
  const base = { group, kind: "Site", spec: z.object({ n: z.int() }) };
  const first = resource({ ...base, version: "v1", served: false, shortNames: ["st"] });

  test("the CRD has every version, and one for storage", () => {
    expect(sites(group, "v1").v3.definition.crd().spec).toMatchObject({
      versions: [
        { name: "v3", served: true, storage: false },
        { name: "v2", served: true, storage: false },
        { name: "v1", served: true, storage: true, deprecated: true, deprecationWarning: "Use v2." },
      ],
    });
    expect(v2.definition).toMatchObject({ versions: ["v1", "v2"], storage: "v2" });
  });

  test("versions that are alike need no webhook", () => {
    const { definition } = resource({
      ...base,
      version: "v2",
      description: "New",
      previous: { resource: first },
    });
    expect(definition.convert).toBeUndefined();
    expect(definition.crd().spec).toMatchObject({
      names: { shortNames: ["st"] },
      versions: [{ served: true }, { served: false }],
    });
  });

  test.each([
    [{ storage: "v0" }, 'storage is "v0": use v1 or v2'],
    [{ version: "v1" }, "as an earlier one is"],
    [{ scope: "Cluster" }, "make them agree"],
    [{ previous: first }, "needs the earlier version"],
    [{ previous: { resource: first, up: () => ({}) } }, "both up and down"],
    [{ spec: z.object({ n: z.string() }) }, "because spec.n changes its type"],
    [{ spec: z.object({ n: z.int().optional() }) }, "spec.n is required in only one"],
    [{ deprecated: "two\nlines" }, "one line"],
  ])("a mistake is refused (%#)", (change, message) => {
    expect(() =>
      resource({ ...base, version: "v2", previous: { resource: first }, ...(change as object) }),
    ).toThrow(message);
  });

  test("conversions are typed", () => {
    const kind = resource({
      ...base,
      version: "v2",
      spec: z.object({ text: z.string() }),
      previous: {
        resource: first,
        // @ts-expect-error: text is a string.
        up: ({ spec }) => ({ spec: { text: spec.n } }),
        // @ts-expect-error: n is required.
        down: () => ({ spec: {} }),
      },
    });
    expect(kind.definition.convert).toBeDefined();
  });
});
