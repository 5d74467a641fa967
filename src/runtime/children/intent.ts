import { isSecret, type SecretData } from "../../cache/secrets.ts";
import type { Kind } from "../../schema/kind.ts";
import { stringifyJson } from "../../wire/json.ts";
import { digest } from "../../wire/names.ts";
import { type KubeObject, merged, type ObjectMeta } from "../../wire/object.ts";
import { plainJson } from "../../wire/plain-json.ts";

/** What an author wants an object to hold. */
export interface Intent extends KubeObject, SecretData {
  readonly metadata: ObjectMeta & { readonly name: string };
}

/** The author's object as it goes on the wire, without what only the server may set. */
export function intentOf(kind: Kind, object: object, namespace: string | undefined): Intent {
  const fields = plainJson(object, kind.kind) as Intent;
  const { name, labels, annotations, finalizers, ownerReferences } = fields.metadata;
  return merged(isSecret(kind) ? withEncodedData(fields) : fields, {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    metadata: { name, namespace, labels, annotations, finalizers, ownerReferences },
  });
}

/** The server records no owner for values given as `stringData`, so their drift would go unseen. */
function withEncodedData({ stringData, ...secret }: SecretData): SecretData {
  if (!stringData) return secret;
  const encoded = Object.entries(stringData).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString("base64"),
  ]);
  return { ...secret, data: { ...secret.data, ...Object.fromEntries(encoded) } };
}

/** The same for equal intents, whatever the order of their keys. */
export function hashOf(intent: Intent): string {
  return digest(stringifyJson(plainJson(intent, intent.kind)), 20);
}

export function withMetadata(intent: Intent, extra: ObjectMeta): Intent {
  return merged(intent, { metadata: merged(intent.metadata, extra) as Intent["metadata"] });
}

export function withAnnotation(intent: Intent, key: string, value: string): Intent {
  return withMetadata(intent, { annotations: merged(intent.metadata.annotations, { [key]: value }) });
}
