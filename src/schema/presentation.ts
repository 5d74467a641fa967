import { defined, expanded, type Node, OPEN, refuse } from "./node.ts";

/** A column of `kubectl get`. */
export interface Column {
  readonly name: string;
  /** Such as ".spec.replicas". */
  readonly jsonPath: string;
  /** By default the field's own type. "date" shows a time as an age. */
  readonly type?: "string" | "integer" | "number" | "boolean" | "date";
  readonly description?: string;
  /** Above 0, only `-o wide` shows the column. */
  readonly priority?: number;
}

/** Where `kubectl scale` and autoscalers find the number of replicas. */
export interface ScalePaths {
  /** Such as ".spec.replicas". */
  readonly specReplicasPath: string;
  /** Such as ".status.replicas". */
  readonly statusReplicasPath: string;
  /** A string field with the pods' label selector, which a HorizontalPodAutoscaler needs. */
  readonly labelSelectorPath?: string;
}

const STANDARD_COLUMNS: readonly Column[] = [
  { name: "Ready", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].status' },
  { name: "Reason", type: "string", jsonPath: '.status.conditions[?(@.type=="Ready")].reason' },
  { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
];
const COLUMN_TYPES = ["string", "integer", "number", "boolean", "date"];
const PLAIN_PATH = /^\.(spec|status)(\.[\w-]+)+$/;
const MOST_SELECTABLE = 8;

/** The field at a path of plain names. Inside an open object, it is a node with no type. */
function fieldAt(root: Node, path: string, option: string): Node {
  let node = root;
  for (const key of path.split(".").slice(1)) {
    const { properties = {}, additionalProperties, [OPEN]: open } = expanded(node);
    const next =
      (Object.hasOwn(properties, key) ? properties[key] : additionalProperties) ?? (open && { [OPEN]: true });
    node = next || refuse(option, `names ${path}, which the schema lacks: correct the path`);
  }
  return node;
}

function requireField(
  root: Node,
  path: string,
  option: string,
  start: string,
  types: readonly string[],
): void {
  if (!PLAIN_PATH.test(path) || !path.startsWith(start)) {
    refuse(option, `has the path ${JSON.stringify(path)}: write one such as "${start || ".spec."}name"`);
  }
  if (!types.includes(fieldAt(root, path, option).type ?? "")) {
    refuse(option, `names ${path}: choose a field of type ${types.join(" or ")}`);
  }
}

/** The author's columns, then the standard ones that they do not replace. */
export function columnsOf(root: Node, columns: readonly Column[] = []): Column[] {
  const own = columns.map((column, index): Column => {
    const option = `columns[${index}]`;
    const { name, jsonPath, type } = { ...column };
    if (!name || typeof jsonPath !== "string" || !jsonPath.startsWith(".")) {
      refuse(option, 'needs a name and a path: write { name: "Size", jsonPath: ".spec.size" }');
    }
    if (type && !COLUMN_TYPES.includes(type))
      refuse(option, `has the type "${type}": use ${COLUMN_TYPES.join(", ")}`);
    const found = PLAIN_PATH.test(jsonPath) ? fieldAt(root, jsonPath, option).type : undefined;
    return defined({
      ...column,
      type: type ?? (found === "object" || found === "array" ? undefined : found) ?? "string",
    });
  });
  const names = new Set(own.map(({ name }) => name.toLowerCase()));
  const standard = STANDARD_COLUMNS.filter(
    ({ jsonPath }) => root.properties?.status || !jsonPath.startsWith(".status."),
  );
  return [...own, ...standard.filter(({ name }) => !names.has(name.toLowerCase()))];
}

export function scaleOf(root: Node, scale: true | ScalePaths): ScalePaths {
  const usual = {
    specReplicasPath: ".spec.replicas",
    statusReplicasPath: ".status.replicas",
    labelSelectorPath: root.properties?.status?.properties?.selector && ".status.selector",
  };
  const { specReplicasPath, statusReplicasPath, labelSelectorPath } = scale === true ? usual : scale;
  requireField(root, specReplicasPath, "scale.specReplicasPath", ".spec.", ["integer"]);
  requireField(root, statusReplicasPath, "scale.statusReplicasPath", ".status.", ["integer"]);
  if (labelSelectorPath !== undefined)
    requireField(root, labelSelectorPath, "scale.labelSelectorPath", "", ["string"]);
  return defined({ specReplicasPath, statusReplicasPath, labelSelectorPath });
}

export function selectableOf(root: Node, paths: readonly string[]): { jsonPath: string }[] {
  const distinct = [...new Set(paths)];
  if (distinct.length > MOST_SELECTABLE)
    refuse("selectable", `names ${distinct.length} fields: keep at most ${MOST_SELECTABLE}`);
  for (const path of distinct) requireField(root, path, "selectable", "", ["string", "integer", "boolean"]);
  return distinct.map((jsonPath) => ({ jsonPath }));
}
