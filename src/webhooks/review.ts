import { SetpointError } from "../wire/errors.ts";
import { isRecord } from "../wire/object.ts";

/** A request that the API server would never send. It is answered with a 400. */
export class BadRequest extends SetpointError {}

/** The request inside an AdmissionReview or a ConversionReview. */
export function requestIn(
  body: unknown,
  { apiVersion, kind }: { readonly apiVersion: string; readonly kind: string },
): Record<string, unknown> & { readonly uid: string } {
  if (!isRecord(body) || body.apiVersion !== apiVersion || body.kind !== kind) {
    throw new BadRequest(`The body must be of kind ${kind} in ${apiVersion}.`);
  }
  const { request } = body;
  if (!isRecord(request) || typeof request.uid !== "string") throw new BadRequest("request.uid is missing.");
  return { ...request, uid: request.uid };
}
