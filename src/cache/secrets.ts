import type { Kind } from "../schema/kind.ts";
import { deepFreeze, type Stored, type StoredMeta } from "../wire/object.ts";

const LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration";
const MAX_BYTES = 16 * 1024 * 1024;

export interface SecretData {
  readonly data?: Readonly<Record<string, string>>;
  readonly stringData?: Readonly<Record<string, string>>;
}

export function isSecret({ group, plural }: Kind): boolean {
  return group === "" && plural === "secrets";
}

/** A Secret without its values, which kubectl also copies into an annotation. */
export function withoutValues({ apiVersion, kind, metadata }: Stored): Stored {
  return { apiVersion, kind, metadata: withoutLastApplied(metadata) };
}

/** Metadata without kubectl's copy of the whole object. */
export function withoutLastApplied(metadata: StoredMeta): StoredMeta {
  if (metadata.annotations?.[LAST_APPLIED] === undefined) return metadata;
  const { [LAST_APPLIED]: _copy, ...annotations } = metadata.annotations;
  return { ...metadata, annotations };
}

/** The Secrets fetched most recently, so that reading an unchanged one costs no request. */
export class FetchedSecrets {
  readonly #byUid = new Map<string, Stored & SecretData>();
  #bytes = 0;

  get({ uid, resourceVersion }: Stored["metadata"]): Stored | undefined {
    const secret = this.#byUid.get(uid);
    if (secret?.metadata.resourceVersion !== resourceVersion) return undefined;
    this.#byUid.delete(uid);
    this.#byUid.set(uid, secret);
    return secret;
  }

  set(secret: Stored & SecretData): void {
    this.delete(secret.metadata.uid);
    this.#byUid.set(secret.metadata.uid, deepFreeze(secret));
    this.#bytes += sizeOf(secret);
    for (const uid of this.#byUid.keys()) {
      if (this.#bytes <= MAX_BYTES) break;
      this.delete(uid);
    }
  }

  delete(uid: string): void {
    const secret = this.#byUid.get(uid);
    if (secret) this.#bytes -= sizeOf(secret);
    this.#byUid.delete(uid);
  }
}

function sizeOf({ data = {} }: SecretData): number {
  return Object.values(data).reduce((bytes, value) => bytes + (value?.length ?? 0), 1024);
}
