import type { Kind } from "../schema/kind.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import { isRecord, type UnknownObject } from "../wire/object.ts";
import { oneLine } from "../wire/text.ts";
import { BadRequest, requestIn } from "./review.ts";
import type { Route } from "./server.ts";

const CONVERSION_REVIEW = { apiVersion: "apiextensions.k8s.io/v1", kind: "ConversionReview" };
/** The server sends a whole list in one request. */
const MAX_BYTES = 128 * 1024 * 1024;

/** Answers ConversionReviews. One object that cannot be converted fails its request, with a message. */
export function conversionRoute(kinds: () => readonly Kind[], onFailure: (message: string) => void): Route {
  const answer = (body: unknown): object => {
    const { uid, objects, desiredAPIVersion: wanted } = requestIn(body, CONVERSION_REVIEW);
    if (typeof wanted !== "string" || !Array.isArray(objects) || !objects.every(isObject)) {
      throw new BadRequest("The request needs a desiredAPIVersion and a list of objects.");
    }
    try {
      const known = kinds();
      const convertedObjects = objects.map((object) => convert(known, object, wanted));
      return { ...CONVERSION_REVIEW, response: { uid, result: { status: "Success" }, convertedObjects } };
    } catch (error) {
      const message = oneLine(messageOf(error), 1024);
      onFailure(message);
      return { ...CONVERSION_REVIEW, response: { uid, result: { status: "Failure", message } } };
    }
  };
  return { maxBytes: MAX_BYTES, answer };
}

function isObject(value: unknown): value is UnknownObject {
  return isRecord(value) && typeof value.apiVersion === "string" && typeof value.kind === "string";
}

function convert(kinds: readonly Kind[], object: UnknownObject, wanted: string): UnknownObject {
  const found = kinds.find(
    ({ group, kind }) => kind === object.kind && object.apiVersion.startsWith(`${group}/`),
  );
  if (!found?.definition?.convert) {
    throw new SetpointError(`This operator has no conversion for ${object.kind} of ${object.apiVersion}.`);
  }
  return found.definition.convert(object, wanted);
}
