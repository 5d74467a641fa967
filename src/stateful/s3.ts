import * as z from "zod";
import type { EnvVar, Volume, VolumeMount } from "../kinds/index.ts";

/** A place in an S3 bucket, and how to get at it. */
export interface S3Storage {
  readonly endpoint: string;
  readonly bucket: string;
  readonly prefix?: string;
  readonly region?: string;
  /** A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. */
  readonly credentialsSecret: string;
  /** A ConfigMap whose ca.crt is trusted too. */
  readonly caConfigMap?: string;
}

export const CREDENTIALS = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"] as const;

/** The schema of `S3Storage`, for a spec. */
export function s3Storage(): z.ZodType<S3Storage, S3Storage> {
  const name = z
    .string()
    .max(253)
    .regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/);
  return z.object({
    endpoint: z
      .string()
      .max(300)
      .regex(/^https?:\/\/[-\w.:[\]]+\/?$/)
      .describe("With no path, such as https://s3.eu-west-1.amazonaws.com"),
    bucket: z.string().regex(/^[a-z0-9][-a-z0-9._]{1,61}[a-z0-9]$/),
    prefix: z
      .string()
      .max(300)
      .regex(/^(\w[-\w.]*\/?)*$/)
      .optional()
      .describe("A folder in the bucket"),
    region: z
      .string()
      .regex(/^[-\w]{1,40}$/)
      .optional()
      .describe("us-east-1 by default"),
    credentialsSecret: name.describe(`A Secret with ${CREDENTIALS.join(" and ")}`),
    caConfigMap: name.optional().describe("A ConfigMap whose ca.crt is trusted too"),
  });
}

/** What a task's Pod needs in order to call `openBucket`. The operator itself never reads the credentials. */
export function s3Access(
  storage: Partial<Pick<S3Storage, "credentialsSecret" | "caConfigMap">> | undefined,
): {
  readonly env: EnvVar[];
  readonly volumeMounts: VolumeMount[];
  readonly volumes: Volume[];
} {
  const { credentialsSecret: name, caConfigMap } = storage ?? {};
  const env = name
    ? CREDENTIALS.map((key) => ({ name: key, valueFrom: { secretKeyRef: { name, key } } }))
    : [];
  if (!caConfigMap) return { env, volumeMounts: [], volumes: [] };
  return {
    env: [...env, { name: "NODE_EXTRA_CA_CERTS", value: "/etc/s3/ca.crt" }],
    volumeMounts: [{ name: "s3-ca", mountPath: "/etc/s3", readOnly: true }],
    volumes: [{ name: "s3-ca", configMap: { name: caConfigMap } }],
  };
}
