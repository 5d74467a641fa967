import type { StartOptions } from "../../runtime/start.ts";
import { checkServing } from "../../webhooks/options.ts";
import { messageOf } from "../../wire/errors.ts";
import { UsageError } from "../terminal.ts";
import type { Given } from "./table.ts";

export const WEBHOOK_FLAGS = {
  "webhook-service": {
    type: "string",
    value: "name",
    help: "serve webhooks behind this Service, with the operator's own certificate",
  },
  "webhook-cert-dir": {
    type: "string",
    value: "folder",
    help: "serve webhooks with the tls.crt and tls.key mounted here",
  },
  "webhook-url": {
    type: "string",
    value: "url",
    help: "register webhooks at this address (default: a free loopback port)",
  },
  "webhook-address": {
    type: "string",
    value: "host:port",
    help: "where to listen for webhooks (default: :9443 in a Pod, or the URL's port)",
  },
  "webhook-cert-lifetime": {
    type: "string",
    value: "duration",
    help: "how long the operator's own certificates last (default: 8760h)",
  },
  "skip-webhooks": { type: "boolean", help: "serve no webhooks, and leave them to the installed operator" },
} as const;

export function webhookOptions(given: Given<typeof WEBHOOK_FLAGS>): Pick<StartOptions, "webhooks"> {
  const webhooks = {
    service: given["webhook-service"],
    certDir: given["webhook-cert-dir"],
    url: given["webhook-url"],
    address: given["webhook-address"],
    certLifetime: given["webhook-cert-lifetime"],
    skip: given["skip-webhooks"],
  };
  try {
    checkServing(webhooks);
  } catch (error) {
    throw new UsageError(messageOf(error));
  }
  return { webhooks };
}
