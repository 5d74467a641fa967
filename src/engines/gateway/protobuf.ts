// Go clients send built-in kinds as protobuf. These are the few that helm sends so, to keep its releases.
import { isRecord, setField } from "../../wire/object.ts";
import { refusal } from "./request.ts";

type Value = Buffer | number;
/** Gives a field's JSON from one occurrence of it, and what the earlier ones gave. */
type Reader = (value: Value, earlier?: unknown) => unknown;
type Fields = Readonly<Record<number, readonly [name: string, read: Reader]>>;

const MAGIC = "k8s\0";

const text: Reader = (value) => bytesOf(value).toString() || undefined;
const base64: Reader = (value) => bytesOf(value).toString("base64");
const number: Reader = (value) => (typeof value === "number" ? value : damaged());
const flag: Reader = (value) => value !== 0;
const json: Reader = (value) => JSON.parse(String(fieldsIn(value).get(1)?.[0] ?? "{}"));
const time: Reader = (value) => {
  const seconds = fieldsIn(value).get(1)?.[0];
  return typeof seconds === "number" ? new Date(seconds * 1000).toISOString().replace(".000", "") : undefined;
};

function message(fields: Fields): Reader {
  return (value) => {
    const result: Record<string, unknown> = {};
    for (const [id, values] of fieldsIn(value)) {
      const [name, read] = fields[id] ?? [];
      if (name && read)
        result[name] = values.reduce<unknown>((earlier, each) => read(each, earlier), undefined);
    }
    return result;
  };
}

function listOf(read: Reader): Reader {
  return (value, earlier) => {
    const list: unknown[] = Array.isArray(earlier) ? earlier : [];
    list.push(read(value));
    return list;
  };
}

function mapOf(read: Reader): Reader {
  return (value, earlier) => {
    const entry = fieldsIn(value);
    const map = isRecord(earlier) ? earlier : {};
    setField(map, String(entry.get(1)?.[0] ?? ""), read(entry.get(2)?.[0] ?? Buffer.alloc(0)) ?? "");
    return map;
  };
}

const OWNER: Fields = {
  1: ["kind", text],
  3: ["name", text],
  4: ["uid", text],
  5: ["apiVersion", text],
  6: ["controller", flag],
  7: ["blockOwnerDeletion", flag],
};
const MANAGER: Fields = {
  1: ["manager", text],
  2: ["operation", text],
  3: ["apiVersion", text],
  4: ["time", time],
  6: ["fieldsType", text],
  7: ["fieldsV1", json],
  8: ["subresource", text],
};
const METADATA: Fields = {
  1: ["name", text],
  2: ["generateName", text],
  3: ["namespace", text],
  5: ["uid", text],
  6: ["resourceVersion", text],
  8: ["creationTimestamp", time],
  9: ["deletionTimestamp", time],
  10: ["deletionGracePeriodSeconds", number],
  11: ["labels", mapOf(text)],
  12: ["annotations", mapOf(text)],
  13: ["ownerReferences", listOf(message(OWNER))],
  14: ["finalizers", listOf(text)],
  17: ["managedFields", listOf(message(MANAGER))],
};
const OBJECT: Fields = { 1: ["metadata", message(METADATA)] };
const KINDS: Readonly<Record<string, Fields>> = {
  Secret: {
    ...OBJECT,
    2: ["data", mapOf(base64)],
    3: ["type", text],
    4: ["stringData", mapOf(text)],
    5: ["immutable", flag],
  },
  ConfigMap: {
    ...OBJECT,
    2: ["data", mapOf(text)],
    3: ["binaryData", mapOf(base64)],
    4: ["immutable", flag],
  },
  Namespace: { ...OBJECT, 2: ["spec", message({ 1: ["finalizers", listOf(text)] })] },
  DeleteOptions: {
    1: ["gracePeriodSeconds", number],
    2: ["preconditions", message({ 1: ["uid", text], 2: ["resourceVersion", text] })],
    3: ["orphanDependents", flag],
    4: ["propagationPolicy", text],
    5: ["dryRun", listOf(text)],
  },
};

/** The JSON of an object in Kubernetes' protobuf encoding. */
export function decodeProtobuf(body: Buffer): object {
  if (body.toString("latin1", 0, MAGIC.length) !== MAGIC) damaged();
  const envelope = fieldsIn(body.subarray(MAGIC.length));
  const type = fieldsIn(envelope.get(1)?.[0] ?? damaged());
  const [apiVersion, kind] = [String(type.get(1)?.[0] ?? ""), String(type.get(2)?.[0] ?? "")];
  const fields =
    Object.hasOwn(KINDS, kind) && (apiVersion === "v1" || kind === "DeleteOptions") && KINDS[kind];
  if (!fields) throw refusal(415, "UnsupportedMediaType", `A ${kind} cannot be sent as protobuf: send JSON.`);
  try {
    return { apiVersion, kind, ...(message(fields)(envelope.get(2)?.[0] ?? Buffer.alloc(0)) as object) };
  } catch {
    return damaged();
  }
}

function fieldsIn(value: Value): Map<number, Value[]> {
  const bytes = bytesOf(value);
  const fields = new Map<number, Value[]>();
  let at = 0;
  const varint = (): number => {
    for (let sum = 0, scale = 1; ; scale *= 128) {
      const byte = bytes[at++] ?? damaged();
      sum += (byte & 0x7f) * scale;
      if (byte < 0x80) return sum;
    }
  };
  while (at < bytes.length) {
    const [key, size] = [varint(), varint()];
    const delimited = key % 8 === 2;
    if (delimited ? !(at + size <= bytes.length) : key % 8 !== 0) damaged();
    const id = Math.floor(key / 8);
    const values = fields.get(id) ?? [];
    values.push(delimited ? bytes.subarray(at, at + size) : size);
    fields.set(id, values);
    if (delimited) at += size;
  }
  return fields;
}

function bytesOf(value: Value): Buffer {
  return typeof value === "number" ? damaged() : value;
}

function damaged(): never {
  throw refusal(400, "BadRequest", "The request's body is not valid protobuf: send JSON.");
}
