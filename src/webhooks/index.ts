// What the package's root entry re-exports from this folder.
export type { AdmissionContext, Draft, Incoming, Operation } from "./admission/context.ts";
export {
  type MutationOptions,
  mutation,
  type ValidationOptions,
  validation,
  type Webhook,
  type WebhookOptions,
} from "./admission/declare.ts";
export type { WebhookServing } from "./options.ts";
