import { createHash } from "node:crypto";
import { S3mini } from "s3mini";
import { environment } from "../client/environment.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import { CREDENTIALS, type S3Storage } from "./s3.ts";

/** Of the bytes that were stored. */
export interface Uploaded {
  readonly size: number;
  readonly sha256: string;
}

/** For an upload whose size is not known beforehand. */
export interface UploadOptions {
  /** The most bytes that it may have. Past 156 GiB, it is needed, and parts grow to match. */
  readonly atMost?: number;
}

/** Objects of any size in a bucket. Keys are whole: the storage's prefix is not added. */
export interface Bucket {
  /** Streams an object up, then reads it back and compares. If `content` throws, no object appears. */
  upload(key: string, content: AsyncIterable<Uint8Array>, options?: UploadOptions): Promise<Uploaded>;
  download(key: string): AsyncIterable<Uint8Array>;
  /** The keys that begin so, sorted. */
  list(prefix: string): Promise<string[]>;
  remove(key: string): Promise<void>;
}

const MOST_PARTS = 10_000;
const LEAST_PART = 16 * 1024 * 1024;

/** In a task's script. The credentials are those that `s3Access` put in its environment. */
export function openBucket(
  storage: S3Storage,
  variables: Readonly<Record<string, string | undefined>> = environment(),
): Bucket {
  // A Secret made from a file usually ends in a line break.
  const [accessKeyId, secretAccessKey] = CREDENTIALS.map((name) => variables[name]?.trim());
  if (!accessKeyId || !secretAccessKey)
    throw new SetpointError(`The Secret "${storage.credentialsSecret}" needs ${CREDENTIALS.join(" and ")}.`);
  const endpoint = `${storage.endpoint.replace(/\/$/, "")}/${storage.bucket}`;
  const s3 = new S3mini({ accessKeyId, secretAccessKey, endpoint, region: storage.region ?? "us-east-1" });
  const fail = (error: unknown): never => {
    throw new SetpointError(explained(error, storage), { cause: error });
  };

  async function* download(key: string): AsyncIterable<Uint8Array> {
    const body = (await s3.getObjectResponse(key).catch(fail))?.body;
    if (!body) throw new SetpointError(`There is no ${key} in the bucket "${storage.bucket}".`);
    yield* body;
  }

  async function upload(
    key: string,
    content: AsyncIterable<Uint8Array>,
    { atMost = 0 }: UploadOptions = {},
  ): Promise<Uploaded> {
    const upload = await s3.getMultipartUploadId(key).catch(fail);
    const hash = createHash("sha256");
    const parts: { partNumber: number; etag: string }[] = [];
    let size = 0;
    try {
      for await (const part of inParts(content, Math.max(LEAST_PART, Math.ceil(atMost / MOST_PARTS)))) {
        hash.update(part);
        size += part.length;
        parts.push(await s3.uploadPart(key, upload, part, parts.length + 1).catch(fail));
      }
      await s3.completeMultipartUpload(key, upload, parts).catch(fail);
    } catch (error) {
      await s3.abortMultipartUpload(key, upload).catch(() => {});
      throw error;
    }
    const [sha256, stored] = [hash.digest("hex"), createHash("sha256")];
    for await (const chunk of download(key)) stored.update(chunk);
    if (stored.digest("hex") === sha256) return { size, sha256 };
    await s3.deleteObject(key).catch(fail);
    throw new SetpointError(
      `The bucket "${storage.bucket}" gave back other bytes for ${key} than it was sent.`,
    );
  }

  return {
    upload,
    download,
    list: async (prefix) =>
      ((await s3.listObjects("/", prefix).catch(fail)) ?? []).map(({ Key }) => Key).sort(),
    remove: (key) => s3.deleteObject(key).then(() => undefined, fail),
  };
}

/** Parts of exactly one size but for the last, as some stores demand. There is always one. */
async function* inParts(content: AsyncIterable<Uint8Array>, each: number): AsyncIterable<Buffer> {
  let held: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of content) {
    held.push(chunk);
    size += chunk.length;
    if (size <= each) continue;
    let rest = Buffer.concat(held);
    for (; rest.length > each; rest = rest.subarray(each)) yield rest.subarray(0, each);
    [held, size] = [[rest], rest.length];
  }
  yield Buffer.concat(held);
}

function explained(error: unknown, { endpoint, bucket, credentialsSecret }: S3Storage): string {
  const { status, serviceCode, cause } = error as { status?: number; serviceCode?: string; cause?: unknown };
  const code = serviceCode ?? status;
  if (status === 401 || status === 403)
    return `${endpoint} refused access to the bucket "${bucket}" (${code}): check the Secret "${credentialsSecret}".`;
  if (status) return `${endpoint} answered ${code} for the bucket "${bucket}": check its name and region.`;
  return `Cannot reach ${endpoint}: ${messageOf(error)}${cause ? ` (${messageOf(cause)})` : ""}`;
}
