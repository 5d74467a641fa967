import { z } from "zod";
import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import { type Bytes, readSmall } from "./content.ts";
import { DIGEST } from "./reference.ts";

const texts = z.record(z.string(), z.string());
const platform = { os: z.string(), architecture: z.string(), variant: z.string().optional() };
const descriptor = z.object({
  mediaType: z.string().regex(/^[\w.+-]+\/[\w.+-]+$/),
  digest: z.string().regex(DIGEST),
  size: z.int().min(0),
  platform: z.object(platform).optional(),
  annotations: texts.optional(),
});
const words = z.array(z.string()).nullish();

export const Index = z.object({ manifests: z.array(descriptor).max(1000) });
export const Manifest = z.object({ config: descriptor, layers: z.array(descriptor).max(1000) });
export const Config = z.object({
  ...platform,
  config: z.looseObject({ Env: words, Entrypoint: words, Cmd: words, Labels: texts.nullish() }).nullish(),
  rootfs: z.object({ diff_ids: z.array(z.string().regex(DIGEST)) }),
  history: z.array(z.looseObject({ empty_layer: z.boolean().optional() })).nullish(),
});
export type Config = z.infer<typeof Config>;

export async function readDocument<T>(shape: z.ZodType<T>, bytes: Bytes, what: string): Promise<T> {
  const text = (await readSmall(bytes, what)).toString();
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw new SetpointError(`${what} is not JSON: check that it is an image's.`);
  }
  const { data, error } = shape.safeParse(value);
  if (!error) return data;
  const place = oneLine(error.issues[0]?.path.join(".") ?? "", 80) || "its top level";
  throw new SetpointError(`${what} is malformed at ${place}: use an OCI or Docker (schema 2) image.`);
}
