import { builtinCatalog } from "../../dist/cli/catalog/builtin.js";
import { definedKinds } from "../../dist/runtime/operator.js";

/** By file name: a line for each name, version and field of a shipped operator's CRDs. */
export async function crdReports() {
  const { shipped, problems } = await builtinCatalog();
  if (problems.length > 0) throw new Error(problems[0].message);
  return Object.fromEntries(
    [...shipped].map(([name, { operator }]) => [
      `${name}.crds.txt`,
      definedKinds(operator).flatMap((kind) => linesOf(kind.definition.crd().spec)),
    ]),
  );
}

function linesOf({ versions, ...rest }) {
  const { kind } = rest.names;
  return [
    `${kind} ${JSON.stringify(rest)}`,
    ...versions.flatMap(({ schema, ...version }) => [
      `${kind}/${version.name} ${JSON.stringify(version)}`,
      ...fieldsOf(`${kind}/${version.name} `, schema.openAPIV3Schema),
    ]),
  ];
}

function fieldsOf(path, { properties = {}, items, additionalProperties: values, ...own }) {
  return [
    `${path} ${JSON.stringify({ ...own, description: undefined })}`,
    ...Object.keys(properties)
      .sort()
      .flatMap((name) => fieldsOf(`${path}.${name}`, properties[name])),
    ...(items ? fieldsOf(`${path}[]`, items) : []),
    ...(values ? fieldsOf(`${path}.*`, values) : []),
  ];
}
