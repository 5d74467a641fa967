import { messageOf, SetpointError } from "../../wire/errors.ts";
import { stringifyJson } from "../../wire/json.ts";
import type { KubeObject, UnknownObject } from "../../wire/object.ts";
import { plainJson } from "../../wire/plain-json.ts";
import { defined } from "../node.ts";
import { type Kept, keptReader } from "./kept.ts";
import { type Body, reversed, type Step, taken } from "./step.ts";

/** Followed by a version's name, the annotation that keeps what only that version can hold. */
export const KEPT = "kept.setpoint.dev/";
/** The server's limit on an object's annotations. */
const MOST_ANNOTATION_BYTES = 256 * 1024;

/** The steps between two versions, given those from the oldest to the newest. */
export function route(steps: readonly Step[], from: string, to: string): Step[] | undefined {
  const names = [steps[0]?.from.name, ...steps.map((step) => step.to.name)];
  const [start, end] = [names.indexOf(from), names.indexOf(to)];
  if (start < 0 || end < 0) return undefined;
  return start <= end ? steps.slice(start, end) : steps.slice(end, start).reverse().map(reversed);
}

function along(
  steps: readonly Step[],
  object: UnknownObject,
  read: (text: string) => readonly Kept[],
): UnknownObject {
  const { spec, status, ...rest } = object;
  const { annotations: given, managedFields: _, ...identity } = object.metadata ?? {};
  const annotations = { ...given };
  const own = Object.entries(annotations).filter(([key]) => !key.startsWith(KEPT));
  const metadata = structuredClone({ ...identity, annotations: Object.fromEntries(own) });
  let body = plainJson({ spec, status }, "the object") as Body;
  for (const step of steps) {
    const text = annotations[KEPT + step.to.name];
    const next = taken(step, body, text ? read(text) : [], metadata);
    body = next.body;
    delete annotations[KEPT + step.to.name];
    delete annotations[KEPT + step.from.name];
    if (next.lost.length > 0) annotations[KEPT + step.from.name] = stringifyJson(next.lost);
  }
  const entries = Object.entries(annotations);
  if (Buffer.byteLength(entries.flat().join("")) > MOST_ANNOTATION_BYTES) {
    throw new Error(
      `from ${steps[0]?.from.name} to ${steps.at(-1)?.to.name}: the fields that it lacks would take more than the 256 KiB that annotations hold`,
    );
  }
  const annotated = defined({
    ...object.metadata,
    annotations: entries.length > 0 ? annotations : undefined,
  });
  return { ...rest, ...((object.metadata ?? entries[0]) && { metadata: annotated }), ...body };
}

/** Converts objects between any two versions of a chain. */
export function converterOf(
  group: string,
  steps: readonly Step[],
): (object: KubeObject, apiVersion: string) => UnknownObject {
  const read = keptReader();
  const versionOf = (apiVersion: string): string =>
    String(apiVersion).startsWith(`${group}/`) ? apiVersion.slice(group.length + 1) : "";
  return (object, apiVersion) => {
    const { namespace, name = "with no name" } = object.metadata ?? {};
    const subject = `The ${object.kind} ${namespace ? `${namespace}/` : ""}${name} cannot be converted`;
    const path = route(steps, versionOf(object.apiVersion), versionOf(apiVersion));
    if (!path) {
      throw new SetpointError(
        `${subject} from ${object.apiVersion} to ${apiVersion}: run a release of the operator that declares both.`,
      );
    }
    if (path.length === 0) return object as UnknownObject;
    try {
      return { ...along(path, object as UnknownObject, read), apiVersion };
    } catch (cause) {
      throw new SetpointError(`${subject} ${messageOf(cause).replace(/\.$/, "")}.`, { cause });
    }
  };
}
