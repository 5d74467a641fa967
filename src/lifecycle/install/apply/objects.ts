import type { ApplyOptions, Client } from "../../../client/api.ts";
import { isApiError } from "../../../client/errors.ts";
import { bundleKind } from "../../../packaging/olm/kinds.ts";
import { findDrift } from "../../../runtime/children/drift.ts";
import { type Intent, withAnnotation } from "../../../runtime/children/intent.ts";
import { isRecord, type Stored, type UnknownObject } from "../../../wire/object.ts";
import type { ObjectRef, Site } from "../record/record.ts";
import { fieldManagerOf, hasIntent, isCrd, isHook, ownerName, ownerOf, refOf } from "./marks.ts";

export type Live = Stored<UnknownObject>;

const UNKNOWN_FIELDS = "lifecycle.setpoint.dev/unknown-fields";
const UNDECLARED = /(\.(?:[^\s[]|\[[^\]]*\])+): field not declared in schema/g;
const MAX_ROUNDS = 20;

/** The object, if it and its kind exist. */
export async function findObject(client: Client, ref: ObjectRef): Promise<Live | undefined> {
  try {
    const { name, namespace } = ref.metadata;
    return (await client.get(bundleKind(ref), name, { namespace })) as Live;
  } catch (error) {
    if (isApiError(error, 404)) return undefined;
    throw error;
  }
}

/** Whether the object holds all of the intent. What the server or others added does not count. */
export function isInStep(site: Site, intent: Intent, live: Live): boolean {
  const unknown = live.metadata.annotations?.[UNKNOWN_FIELDS]?.split(",") ?? [];
  return hasIntent(live, intent) && !findDrift(without(intent, unknown), live, fieldManagerOf(site));
}

/** Applies an object. OLM drops the fields that the server does not know, so published bundles have some. */
export async function send(client: Client, site: Site, intent: Intent, options: ApplyOptions): Promise<Live> {
  const unknown: string[] = [];
  for (let round = 0; ; round++) {
    const object = round ? withAnnotation(without(intent, unknown), UNKNOWN_FIELDS, unknown.join()) : intent;
    try {
      return (await client.apply(bundleKind(intent), object, {
        ...options,
        fieldManager: fieldManagerOf(site),
      })) as Live;
    } catch (error) {
      const found = isApiError(error) ? [...error.message.matchAll(UNDECLARED)] : [];
      const paths = found.map(([, path = ""]) => path.replace(/\[[^\]]*\]/g, "").slice(1));
      if (round === MAX_ROUNDS || paths.every((path) => unknown.includes(path))) throw error;
      unknown.push(...new Set(paths));
    }
  }
}

function without(intent: Intent, paths: readonly string[]): Intent {
  const strip = (value: unknown, steps: readonly string[]): unknown => {
    if (Array.isArray(value)) return value.map((item) => strip(item, steps));
    const [step = "", ...rest] = steps;
    if (!isRecord(value) || !Object.hasOwn(value, step)) return value;
    return { ...value, [step]: rest.length > 0 ? strip(value[step], rest) : undefined };
  };
  return paths.reduce((stripped, path) => strip(stripped, path.split(".")) as Intent, intent);
}

/** Whether the refusal is of a change that only a new object can have, such as a Deployment's selector. */
export function needsReplacing(intent: Intent, error: unknown): boolean {
  const fixed = /immutable|cannot change roleRef|may not (be )?changed?\b/;
  return !isCrd(intent) && isApiError(error, 422) && fixed.test(error.message);
}

/** Makes the object hold the intent. `live` is what was last seen of it. */
export async function put(client: Client, site: Site, intent: Intent, live: Live | undefined): Promise<Live> {
  if (!live) return send(client, site, intent, { force: false });
  const isOurs = ownerOf(live) === ownerName(site);
  const guard = isOurs ? {} : { resourceVersion: live.metadata.resourceVersion };
  try {
    return await send(
      client,
      site,
      { ...intent, metadata: { ...intent.metadata, ...guard } },
      { force: true },
    );
  } catch (error) {
    if (!needsReplacing(intent, error)) throw error;
    await discard(client, live);
    return send(client, site, intent, { force: false });
  }
}

async function discard(client: Client, live: Live): Promise<void> {
  const { name, namespace, uid } = live.metadata;
  try {
    await client.delete(bundleKind(live), name, { namespace, preconditions: { uid } });
  } catch (error) {
    if (!isApiError(error, 404)) throw error;
  }
}

/** Deletes an object if it is this installation's. Resolves to whether it was there. */
export async function removeOwned(client: Client, site: Site, ref: ObjectRef): Promise<boolean> {
  const live = await findObject(client, refOf(ref));
  if (!live || ownerOf(live) !== ownerName(site)) return false;
  if (!live.metadata.deletionTimestamp) await discard(client, live);
  return true;
}

/** Deletes the installation's webhook configurations and APIServices, from among these objects. */
export async function removeHooks(client: Client, site: Site, refs: readonly ObjectRef[]): Promise<void> {
  for (const ref of refs.filter(isHook)) await removeOwned(client, site, ref);
}
