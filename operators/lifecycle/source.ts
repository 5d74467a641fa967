import { z } from "setpoint";

/** Where a catalog or a bundle is fetched from. */
export const Source = z.object({
  image: z.string().min(1).max(512).optional().describe("Its image"),
  url: z
    .string()
    .max(2048)
    .regex(/^https?:\/\//)
    .optional()
    .describe("Its tar archive, or a catalog's file"),
  digest: z
    .string()
    .regex(/^sha256:[0-9a-f]{64}$/)
    .optional()
    .describe("Refuses any other content"),
  insecure: z.boolean().optional().describe("Allows plain HTTP to the image's registry"),
});
