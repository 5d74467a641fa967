// From the operator to the helpers. Pods keep their helper when the operator is upgraded, so only add to it.
import { createHash } from "node:crypto";
import { gunzipSync, gzipSync } from "node:zlib";

/** Something that can be left out alone: a monitor, a set of rules, or a remote write. */
export interface Piece {
  readonly id: string;
  readonly scrapeConfigs?: readonly object[];
  readonly ruleGroups?: readonly object[];
  readonly remoteWrites?: readonly object[];
  /** By names that are hashes of their contents. */
  readonly files?: Readonly<Record<string, string>>;
}

/** In milliseconds, percent and series. */
export interface GrowthLimits {
  readonly window: number;
  readonly percent: number;
  readonly minimum: number;
}

export interface Bundle {
  readonly config: object;
  readonly files?: Piece["files"];
  readonly pieces?: readonly Piece[];
  readonly shards?: number;
  readonly growth?: GrowthLimits;
  /** A ServiceAccount whose token the helper keeps fresh. */
  readonly tokenOf?: string;
}

type Data = Readonly<Record<string, string>>;

/** The data of Secrets. The head has the first part, and names the rest, so one write changes them all. */
export interface Packed {
  readonly revision: string;
  readonly head: Data;
  readonly rest: ReadonlyMap<string, Data>;
}

/** A Secret holds 1 MiB. */
const PART_BYTES = 900 * 1024;

export function digest(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex").slice(0, 16);
}

export function digestOf(piece: Piece): string {
  return digest(JSON.stringify(piece));
}

/** `earlier` is returned if it holds the same, which spares the compression. */
export function pack(base: string, bundle: Bundle, earlier?: Packed): Packed {
  const text = JSON.stringify(bundle);
  const revision = digest(text);
  if (earlier?.revision === revision) return earlier;
  const bytes = gzipSync(text);
  const rest = new Map<string, Data>();
  for (let at = PART_BYTES; at < bytes.length; at += PART_BYTES) {
    const part = bytes.subarray(at, at + PART_BYTES);
    rest.set(`${base}-part-${digest(part)}`, { part: part.toString("base64") });
  }
  const index = Buffer.from(JSON.stringify({ revision, rest: [...rest.keys()] })).toString("base64");
  return { revision, rest, head: { index, part: bytes.subarray(0, PART_BYTES).toString("base64") } };
}

/** A head that someone has damaged has none. */
export function indexOf(head: Data | undefined): { revision: string; rest: string[] } | undefined {
  try {
    const { revision, rest } = JSON.parse(Buffer.from(head?.index ?? "", "base64").toString());
    return typeof revision === "string" && Array.isArray(rest) ? { revision, rest } : undefined;
  } catch {
    return undefined;
  }
}

export async function unpack(
  head: Data,
  read: (secret: string) => Promise<Data | undefined>,
): Promise<Bundle> {
  const index = indexOf(head);
  const parts: (Data | undefined)[] = [head];
  for (const name of index?.rest ?? []) parts.push(await read(name));
  const bytes = Buffer.concat(parts.map((each) => Buffer.from(each?.part ?? "", "base64")));
  const text = gunzipSync(bytes).toString();
  if (digest(text) !== index?.revision) throw new Error("The configuration does not match its revision.");
  return JSON.parse(text);
}
