/** The id of the schema that a property refers to, if it refers to one. */
export function referenceOf(schema) {
  return (schema.$ref ?? schema.allOf?.[0].$ref)?.split("/").at(-1);
}

export const shortName = (id) => id.split(".").at(-1);

export const sorted = (items, keyOf = (item) => item) =>
  [...items].sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : keyOf(a) > keyOf(b) ? 1 : 0));

/** Reads the stable built-in kinds and every schema that they use. `get` fetches one path as JSON. */
export async function readApi(get) {
  const { major, minor } = await get("/version");
  const { groups } = await get("/apis");
  const stable = groups.flatMap(({ versions }) => versions.filter(({ version }) => /^v\d+$/.test(version)));
  const preferred = new Set(["v1", ...groups.map((group) => group.preferredVersion.groupVersion)]);
  const schemas = {};
  const resources = [];
  for (const apiVersion of ["v1", ...stable.map((each) => each.groupVersion)]) {
    // Custom resources live in other groups; those under k8s.io have no built-in schema, and are left out below.
    if (/\..*\//.test(apiVersion) && !apiVersion.includes(".k8s.io/")) continue;
    const path = apiVersion === "v1" ? "/api/v1" : `/apis/${apiVersion}`;
    Object.assign(schemas, (await get(`/openapi/v3${path}`)).components.schemas);
    if (preferred.has(apiVersion))
      resources.push(...(await get(path)).resources.map((each) => ({ ...each, apiVersion })));
  }

  const ids = new Map();
  for (const [id, schema] of Object.entries(schemas)) {
    if (!/^io\.k8s\.(api|apiextensions-apiserver|kube-aggregator)\./.test(id)) continue;
    for (const { group, version, kind } of schema["x-kubernetes-group-version-kind"] ?? []) {
      ids.set(`${group ? `${group}/` : ""}${version} ${kind}`, id);
    }
  }
  const kinds = new Map();
  // Collections come first, so that "pods/status" does not stand for Pod.
  for (const resource of sorted(resources, ({ name }) => Number(name.includes("/")))) {
    const { kind, namespaced, group, version } = resource;
    const apiVersion = group ? `${group}/${version}` : resource.apiVersion;
    const id = ids.get(`${apiVersion} ${kind}`);
    const [plural, subresource] = resource.name.split("/");
    if (id && !kinds.has(id)) kinds.set(id, { id, apiVersion, kind, plural, namespaced, subresource });
  }
  return { version: `${major}.${minor}`, schemas, kinds: sorted(kinds.values(), ({ id }) => id) };
}
