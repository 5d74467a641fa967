import { S3mini } from "s3mini";
import { type Context, childName, controller, field, type ObjectOf, operator, resource, z } from "setpoint";
import { Secret } from "setpoint/kinds";

export const Bucket = resource({
  group: "example.com",
  version: "v1",
  kind: "Bucket",
  spec: z.object({
    prefix: field
      .immutable(
        z
          .string()
          .max(26)
          .regex(/^[a-z0-9][-a-z0-9]*$/),
      )
      .describe("The start of the bucket's name. This object's UID follows it"),
    credentials: z.string().min(1).describe("A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
    versioning: z.boolean().default(false),
    deletionPolicy: z.enum(["Retain", "Delete"]).default("Retain").describe("Delete waits until it is empty"),
    pollSeconds: z.int().min(1).max(86_400).default(60),
  }),
  status: z.object({ bucketName: z.string(), secretName: z.string() }),
  columns: [{ name: "Bucket", jsonPath: ".status.bucketName" }],
});

type Bucket = ObjectOf<typeof Bucket>;
type BucketContext = Context<typeof Bucket, typeof Secret, typeof Secret>;

// S3 cannot make a bucket and mark its owner in one step, so the name is the mark. No stranger's bucket,
// and no other tenant's, has this UID in its name.
function nameOf({ spec, metadata }: Bucket): string {
  return `${spec.prefix}-${metadata.uid}`;
}

/** A client for the bucket, and the variables that an application needs to reach it. */
async function connect(
  bucket: Bucket,
  ctx: BucketContext,
): Promise<{ s3: S3mini; env: Record<string, string> }> {
  // The server is the administrator's choice: a tenant who could name one could send requests anywhere.
  const { S3_ENDPOINT: endpoint, S3_REGION: region = "us-east-1" } = process.env;
  if (!endpoint) throw new Error("The operator has no S3 server: set S3_ENDPOINT in its environment.");
  const { data = {} } = (await ctx.get(Secret, bucket.spec.credentials)) ?? {};
  const [accessKeyId, secretAccessKey] = [data.AWS_ACCESS_KEY_ID, data.AWS_SECRET_ACCESS_KEY].map((value) =>
    Buffer.from(value ?? "", "base64")
      .toString()
      .trim(),
  );
  if (!accessKeyId || !secretAccessKey) {
    throw new Error(
      `The Secret ${bucket.spec.credentials} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.`,
    );
  }
  const s3 = new S3mini({
    endpoint: new URL(nameOf(bucket), endpoint).href,
    region,
    accessKeyId,
    secretAccessKey,
    fetch: (url, request) => fetch(url, { ...request, signal: ctx.signal }),
  });
  const env = {
    BUCKET_NAME: ctx.reveal(nameOf(bucket)),
    AWS_ENDPOINT_URL: ctx.reveal(endpoint),
    AWS_REGION: ctx.reveal(region),
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
  };
  return { s3, env };
}

/** Old versions count as data. A refusal throws, where `bucketExists` would take it for absence. */
async function stateOf(s3: S3mini): Promise<"absent" | "empty" | "used"> {
  const objects = await s3.listObjects("/", "", 1, { versions: true });
  if (!objects) return "absent";
  return objects.length === 0 ? "empty" : "used";
}

const buckets = controller(Bucket, {
  owns: [Secret],
  reads: [Secret],

  async reconcile(bucket, ctx) {
    const { metadata, spec, status } = bucket;
    const bucketName = nameOf(bucket);
    // S3 has no watch, so drift is found by looking again.
    ctx.requeueAfter(spec.pollSeconds * 1000);
    const { s3, env } = await connect(bucket, ctx);
    const state = await stateOf(s3);
    ctx.status({ bucketName });
    if (state === "absent") {
      // Recorded first, so that even after a crash `finalize` knows that there may be a bucket.
      await ctx.persist();
      await ctx.effect(`create bucket ${bucketName}`, async () => {
        if (!(await s3.createBucket())) throw new Error(`The server refused to create ${bucketName}.`);
        if (status?.secretName)
          ctx.event("BucketLost", `${bucketName} had gone. It is new, and empty.`, "Warning");
      });
    }
    if (((await s3.getBucketVersioning()) === "Enabled") !== spec.versioning) {
      const wanted = spec.versioning ? "Enabled" : "Suspended";
      await ctx.effect(`set versioning of ${bucketName} to ${wanted}`, () => s3.setBucketVersioning(wanted));
    }
    const secretName = childName(metadata.name, "bucket");
    await ctx.apply(Secret, { metadata: { name: secretName }, stringData: env });
    ctx.status({ secretName });
  },

  async finalize(bucket, ctx) {
    const bucketName = nameOf(bucket);
    if (!bucket.status?.bucketName) return;
    if (bucket.spec.deletionPolicy === "Retain") return ctx.event("Retained", `${bucketName} is kept.`);
    const { s3 } = await connect(bucket, ctx);
    // AWS refuses to delete a bucket that holds data, but some servers delete the data too.
    const state = await stateOf(s3);
    if (state === "used")
      return ctx.waiting("NotEmpty", `Empty ${bucketName}, or set deletionPolicy to Retain.`);
    // s3mini has no deleteBucket. The key "/" addresses the bucket itself.
    if (state === "empty") await ctx.effect(`delete bucket ${bucketName}`, () => s3.deleteObject("/"));
  },
});

export default operator({ name: "bucket-operator", controllers: [buckets] });
