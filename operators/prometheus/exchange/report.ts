// From a helper to the operator, as JSON under the key `report`. Only add to it.
import { z } from "setpoint";

const rejection = z.object({
  id: z.string(),
  digest: z.string(),
  message: z.string(),
  /** promtool passed it, so only this record keeps it from the server's next start. */
  byServer: z.boolean().optional(),
});

const health = z.object({
  targets: z.int(),
  down: z.int(),
  /** The first few that are down. */
  examples: z.array(z.object({ pool: z.string(), instance: z.string(), error: z.string() })),
  series: z.int(),
  growth: z.object({ from: z.int(), to: z.int(), jobs: z.array(z.string()) }).optional(),
});

export const reportSchema = z.object({
  /** The Pod's. */
  uid: z.string(),
  revision: z.string().optional(),
  state: z.enum(["Pending", "Loaded", "Refused"]),
  problem: z.string().optional(),
  rejected: z.array(rejection),
  usedBytes: z.int().optional(),
  health: health.optional(),
});

export type Rejection = z.output<typeof rejection>;
export type Health = z.output<typeof health>;
export type Report = z.output<typeof reportSchema>;

export function reportIn(data: Readonly<Record<string, string>> | undefined): Report | undefined {
  try {
    return reportSchema.parse(JSON.parse(Buffer.from(data?.report ?? "", "base64").toString()));
  } catch {
    return undefined;
  }
}

const MOST_BYTES = 900 * 1024;

/** If it would not fit in a Secret, messages are shortened, and in the end rejections left out. */
export function dataOf(whole: Report): { readonly report: string } {
  const bytesOf = (rejected: Rejection[]): Buffer => Buffer.from(JSON.stringify({ ...whole, rejected }));
  let { rejected } = whole;
  if (bytesOf(rejected).length > MOST_BYTES)
    rejected = rejected.map((each) => ({ ...each, message: each.message.slice(0, 80) }));
  while (rejected.length > 0 && bytesOf(rejected).length > MOST_BYTES)
    rejected = rejected.slice(0, Math.floor(rejected.length * 0.9));
  return { report: bytesOf(rejected).toString("base64") };
}
