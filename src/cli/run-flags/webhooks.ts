import type { StartOptions } from "../../runtime/start.ts";
import type { Given } from "./table.ts";

export const WEBHOOK_FLAGS = {
  "webhook-address": { type: "string", value: "host:port", help: "where to serve webhooks" },
} as const;

export function webhookOptions(given: Given<typeof WEBHOOK_FLAGS>): Pick<StartOptions, "webhooks"> {
  return { webhooks: { address: given["webhook-address"] } };
}
