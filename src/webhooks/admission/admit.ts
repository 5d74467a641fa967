import { isSecret, type SecretData } from "../../cache/secrets.ts";
import type { Log } from "../../runtime/log.ts";
import { Redactor } from "../../runtime/redactor.ts";
import type { Kind } from "../../schema/kind.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { deepFreeze, isRecord } from "../../wire/object.ts";
import { plainJson } from "../../wire/plain-json.ts";
import type { AdmissionContext } from "./context.ts";
import { pathOf, type Webhook } from "./declare.ts";
import { type PatchStep, patchBetween } from "./patch.ts";
import type { Reads } from "./reads.ts";
import { ADMISSION_REVIEW, type AdmissionRequest, admissionRequest } from "./request.ts";
import { Verdict } from "./verdict.ts";

/** A webhook, with what it needs to answer. */
export interface Admitter {
  readonly webhook: Webhook;
  readonly reads: Reads;
  readonly log: Log;
  onThrow(): void;
}

/** The share of the timeout that the author's code gets, so that our answer beats the server's deadline. */
const DEADLINE = 0.9;

/** Answers an AdmissionReview. Throws `BadRequest` for a body that is not one for this webhook. */
export async function admit(admitter: Admitter, body: unknown): Promise<object> {
  const request = deepFreeze(admissionRequest(body, admitter.webhook));
  return { ...ADMISSION_REVIEW, response: { uid: request.uid, ...(await decide(admitter, request)) } };
}

async function decide(admitter: Admitter, request: AdmissionRequest): Promise<object> {
  const { webhook, reads } = admitter;
  const { kind } = webhook;
  const { object, old, namespace, operation, subresource, user, dryRun } = request;
  const name = object.metadata.name ?? object.metadata.generateName ?? "";
  const redactor = new Redactor([name, namespace ?? ""]);
  if (isSecret(kind)) for (const secret of [object, old ?? {}]) redactor.hideSecret(secret as SecretData);
  const redact = (text: string): string => redactor.text(text);
  const verdict = new Verdict(redact);
  if (onlyReleases(request)) return verdict.allowed();

  const log = admitter.log.child({ webhook: pathOf(webhook), operation, namespace, name }, redact);
  const deadline = new AbortController();
  const reader = { namespace, redactor, signal: deadline.signal };
  const ctx = {
    ...{ operation, subresource, old, user, dryRun, log, signal: deadline.signal },
    deny: (first: string, second?: string): void =>
      second === undefined ? verdict.deny(first) : verdict.deny(second, first),
    warn: (message: string): void => verdict.warn(message),
    userMay: reads.userMay.bind(reads, reader, user),
    get: reads.get.bind(reads, reader),
    list: reads.list.bind(reads, reader),
  } as AdmissionContext;

  try {
    if (webhook.type === "validate") denyBySchema(kind, request, verdict);
    const patch = verdict.isDenied ? [] : await within(webhook, deadline, run(webhook, request, ctx));
    if (!verdict.isDenied) return verdict.allowed(patch);
  } catch (error) {
    // The server checks the schema only after mutation, so the fault may be the object's.
    if (webhook.type === "mutate" && webhook.failurePolicy === "Fail") denyBySchema(kind, request, verdict);
    if (!verdict.isDenied) {
      admitter.onThrow();
      const stack = error instanceof Error && !(error instanceof SetpointError) ? error.stack : undefined;
      log.error("A webhook failed", { error: messageOf(error), stack });
      if (webhook.failurePolicy === "Fail") return verdict.failed(`the webhook failed: ${messageOf(error)}`);
      verdict.warn(`The webhook ${pathOf(webhook)} failed, and was skipped: ${messageOf(error)}`);
      return verdict.allowed();
    }
  }
  log.debug("Denied", { user: user.username });
  return verdict.denied(kind, name);
}

async function run(
  { type, kind, handle }: Webhook,
  { object }: AdmissionRequest,
  ctx: AdmissionContext,
): Promise<PatchStep[]> {
  if (type === "validate") {
    // Otherwise `return false` would let the object in.
    if ((await handle(object, ctx)) === undefined) return [];
    throw new SetpointError("validate returned a value. Call ctx.deny to refuse, and return nothing.");
  }
  const draft = structuredClone(object);
  const result = await handle(draft, ctx);
  if (result !== draft && isRecord(result) && result.kind === kind.kind) {
    throw new SetpointError("mutate returned another object. Change the draft in place, and return nothing.");
  }
  return patchBetween(object, plainJson(draft, kind.kind));
}

async function within<T>({ timeout }: Webhook, deadline: AbortController, work: Promise<T>): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      const error = new SetpointError(`it did not finish within its timeout of ${timeout / 1000} s.`);
      reject(error);
      deadline.abort(error);
    }, timeout * DEADLINE);
  });
  return Promise.race([work, late]).finally(() => clearTimeout(timer));
}

/** Problems that the stored object has too are let through, or a tightened schema would freeze it. */
function denyBySchema({ definition }: Kind, { object, old }: AdmissionRequest, verdict: Verdict): void {
  const problems = definition?.problems(object) ?? [];
  const known = problems.length > 0 && old ? (definition?.problems(old) ?? []) : [];
  for (const problem of problems.filter((each) => !known.includes(each))) {
    const colon = problem.indexOf(": ");
    verdict.deny(problem.slice(colon + 2), problem.slice(0, colon));
  }
}

/** Whether it only takes finalizers off a deleted object. Refusing that would keep the object for ever. */
function onlyReleases({ operation, object, old }: AdmissionRequest): boolean {
  if (operation !== "update" || !old?.metadata.deletionTimestamp) return false;
  return patchBetween(old, object).every(({ path }) =>
    /^\/metadata\/(finalizers|managedFields)(\/|$)/.test(path),
  );
}
