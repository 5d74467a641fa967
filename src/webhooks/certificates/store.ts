import type { Client } from "../../client/api.ts";
import { Secret } from "../../kinds/index.ts";
import { SetpointError } from "../../wire/errors.ts";
import { type Generation, isWhole, type Keys } from "./keys.ts";

/** Where the keys are kept. */
export interface KeyStore {
  /** Nothing if they are absent or damaged. */
  load(): Promise<Keys | undefined>;
  /** Fails with a conflict if someone else wrote since the last load or save. */
  save(keys: Keys): Promise<void>;
}

/** For a copy that shares its certificate with nobody. */
export function memoryStore(): KeyStore {
  let kept: Keys | undefined;
  return {
    load: async () => kept,
    async save(keys): Promise<void> {
      kept = keys;
    },
  };
}

const MARK = "setpoint.dev/webhook-certificate";
/** With a version that no object has, an apply can only create. Unlike a POST, RBAC can limit it by name. */
export const ONLY_IF_ABSENT = "1";

/** The Secret that replicas share. */
export function secretStore(client: Client, namespace: string, name: string): KeyStore {
  let resourceVersion = ONLY_IF_ABSENT;
  return {
    async load(): Promise<Keys | undefined> {
      const secret = await client.find(Secret, name, { namespace });
      resourceVersion = secret?.metadata.resourceVersion ?? ONLY_IF_ABSENT;
      if (secret?.data && secret.metadata.labels?.[MARK] === undefined) {
        throw new SetpointError(
          `The Secret ${namespace}/${name} is someone else's: delete it, or mount it and give --webhook-cert-dir.`,
        );
      }
      return keysIn(secret?.data ?? {});
    },
    async save(keys): Promise<void> {
      const metadata = { name, namespace, resourceVersion, labels: { [MARK]: "true" } };
      ({ resourceVersion } = (await client.apply(Secret, { metadata, data: dataOf(keys) })).metadata);
    },
  };
}

function keysIn(data: Readonly<Record<string, string>>): Keys | undefined {
  const text = (key: string): string => Buffer.from(data[key] ?? "", "base64").toString();
  const generation = (prefix: string): Generation | undefined => {
    const parts = {
      ca: text(`${prefix}ca.crt`),
      cert: text(`${prefix}tls.crt`),
      key: text(`${prefix}tls.key`),
    };
    return isWhole(parts) ? parts : undefined;
  };
  const current = generation("");
  return current && { current, next: generation("next-"), previousCa: text("previous-ca.crt") };
}

// Every key is always written: an apply would not remove one that someone else has edited.
function dataOf({ current, next, previousCa }: Keys): Record<string, string> {
  const files = {
    "ca.crt": current.ca,
    "tls.crt": current.cert,
    "tls.key": current.key,
    "next-ca.crt": next?.ca,
    "next-tls.crt": next?.cert,
    "next-tls.key": next?.key,
    "previous-ca.crt": previousCa,
  };
  return Object.fromEntries(
    Object.entries(files).map(([key, text]) => [key, Buffer.from(text ?? "").toString("base64")]),
  );
}
