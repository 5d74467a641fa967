const MAGIC = "k8s\0";
/** The envelope's `raw`, the object's `metadata`, and its `name`: the same numbers in every kind. */
const PATH_TO_NAME = [2, 1, 1];
const [VARINT, BYTES] = [0, 2];

/** The name of an object in Kubernetes' protobuf encoding, which Go clients use for built-in kinds. */
export function protobufName(body: Buffer): string | undefined {
  if (body.toString("latin1", 0, MAGIC.length) !== MAGIC) return undefined;
  let message: Buffer | undefined = body.subarray(MAGIC.length);
  for (const field of PATH_TO_NAME) message = message && fieldOf(message, field);
  return message?.toString() || undefined;
}

function fieldOf(message: Buffer, wanted: number): Buffer | undefined {
  let at = 0;
  const varint = (): number => {
    let value = 0;
    for (let scale = 1; at < message.length; scale *= 128) {
      const byte = message[at++] ?? 0;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    return Number.NaN;
  };
  while (at < message.length) {
    const [key, length] = [varint(), varint()];
    if (key % 8 === VARINT) continue;
    if (key % 8 !== BYTES || !(at + length <= message.length)) return undefined;
    if (Math.floor(key / 8) === wanted) return message.subarray(at, at + length);
    at += length;
  }
  return undefined;
}
