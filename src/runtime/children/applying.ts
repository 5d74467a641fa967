import { isSecret } from "../../cache/secrets.ts";
import { isApiError } from "../../client/errors.ts";
import type { Kind } from "../../schema/kind.ts";
import { merged, type Stored, sameJson } from "../../wire/object.ts";
import type { Pass } from "../pass/pass.ts";
import { sidesOf } from "../seeing/client-calls.ts";
import { appliedFields, findDrift } from "./drift.ts";
import { type Intent, withMetadata } from "./intent.ts";

/** An intent, the manager that applies it, and the annotation in which it carries its own hash. */
export interface Application {
  readonly kind: Kind;
  readonly intent: Intent;
  readonly manager: string;
  readonly hashAnnotation: string;
}

function hasSameIntent({ intent, hashAnnotation }: Application, live: Stored): boolean {
  return live.metadata.annotations?.[hashAnnotation] === intent.metadata.annotations?.[hashAnnotation];
}

function claimText({ intent, manager, hashAnnotation }: Application, live: Stored): string {
  return JSON.stringify([intent.metadata.annotations?.[hashAnnotation], appliedFields(live, manager)]);
}

/** The hash says that we want nothing new, and managedFields that nobody else changed what we set. */
export function isApplied(pass: Pass, application: Application, live: Stored): boolean {
  if (hasSameIntent(application, live) && !findDrift(application.intent, live, application.manager))
    return true;
  return pass.memory.settled?.get(live.metadata.uid) === claimText(application, live);
}

/**
 * Applies to that very object, or creates it if `existing` is absent. With `exactly`, the object must also
 * be unchanged. Resolves to `undefined` if the server's object is not the one expected.
 */
export async function applyOver(
  pass: Pass,
  application: Application,
  existing: Stored | undefined,
  exactly = false,
): Promise<Stored | undefined> {
  const { kind, intent, manager } = application;
  // No stored object has version 1, so this creates, and conflicts if there is anything to overwrite.
  const guard = existing
    ? { uid: existing.metadata.uid, resourceVersion: exactly ? existing.metadata.resourceVersion : undefined }
    : { resourceVersion: "1" };
  // Only a plan spends a request to see the values that a Secret had.
  const before =
    existing && pass.wiring.planning && isSecret(kind) ? await pass.present(kind, existing) : existing;
  let reply: Stored;
  try {
    reply = await pass.client.apply(kind, withMetadata(intent, guard), { fieldManager: manager });
  } catch (error) {
    if (isAnotherObject(error)) return undefined;
    throw error;
  }
  // An apply that changes nothing returns the newest version, which is someone else's.
  const changed =
    !existing ||
    (!hasSameIntent(application, existing) && hasSameIntent(application, reply)) ||
    !sameJson(appliedFields(existing, manager), appliedFields(reply, manager));
  const action = !existing ? "created" : hasSameIntent(application, existing) ? "repaired" : "updated";
  pass.wrote(action, reply, changed && reply.metadata.uid !== pass.parent.metadata.uid, {
    kind,
    before,
    sides: sidesOf(action, kind, before, reply, withoutMarks(intent)),
    drift: existing && action === "repaired" ? findDrift(intent, existing, manager) : undefined,
  });
  pass.memory.settled?.delete(reply.metadata.uid);
  if (!isApplied(pass, application, reply)) {
    pass.memory.settled ??= new Map();
    pass.memory.settled.set(reply.metadata.uid, claimText(application, reply));
  }
  return reply;
}

/** What every child carries says nothing about this one. */
function withoutMarks(intent: Intent): object {
  const { finalizers } = intent.metadata;
  const [labels, annotations] = [unmarked(intent.metadata.labels), unmarked(intent.metadata.annotations)];
  const any = labels ?? annotations ?? finalizers;
  return merged(
    { metadata: undefined },
    merged(intent, { metadata: any && { labels, annotations, finalizers } }),
  );
}

function unmarked(marks: Intent["metadata"]["labels"] = {}): object | undefined {
  const keys = Object.keys(marks).filter((key) => !key.startsWith("setpoint.dev/"));
  return keys.length > 0 ? Object.fromEntries(keys.map((key) => [key, marks[key]])) : undefined;
}

function isAnotherObject(error: unknown): boolean {
  if (!isApiError(error, 422)) return isApiError(error, 409);
  return error.status.details?.causes?.some(({ field }) => field === "metadata.uid") ?? false;
}
