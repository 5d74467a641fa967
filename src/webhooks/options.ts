/** How a running operator serves its webhooks. */
export interface WebhookServing {
  /** The host and port to listen on. */
  readonly address?: string;
}
