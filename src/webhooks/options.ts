import { parseAddress } from "../runtime/seeing/listen.ts";
import { type Duration, milliseconds } from "../wire/duration.ts";
import { SetpointError } from "../wire/errors.ts";
import { isDnsLabel } from "../wire/names.ts";

/**
 * How a running operator serves its webhooks. Give at most one of `service`, `certDir` and `url`. With none,
 * it registers a free loopback port with a local API server, or uses a certificate that OLM mounted.
 */
export interface WebhookServing {
  /** The Service in the home namespace that leads here. The operator keeps the certificate and the bundles. */
  readonly service?: string;
  /** A folder with `tls.crt` and `tls.key`. Whoever renews them keeps the bundles too. */
  readonly certDir?: string;
  /** Where the API server reaches this process, such as "https://host.docker.internal:9443". It is registered. */
  readonly url?: string;
  /** The host and port to listen on: ":9443" in a Pod, or the port of `url`. */
  readonly address?: string;
  /** How long the operator's own certificates last; a year by default. They are replaced halfway. */
  readonly certLifetime?: Duration;
  /** How long to go on answering after a stop, while the Service catches up: 5 s in a Pod, else none. */
  readonly drain?: Duration;
  /**
   * CEL, as in `matchConditions`, that a request must meet to reach a process that registers its own
   * webhooks. Processes with different conditions register side by side. Conversion is not narrowed.
   */
  readonly condition?: string;
  /** Serve nothing, and leave the webhooks to the operator that is installed. */
  readonly skip?: boolean;
}

/** A host and port. No host means every interface. */
export interface Endpoint {
  readonly host?: string;
  readonly port: number;
}

const YEAR = 365 * 24 * 3600_000;

export function endpointOf(url: string): Required<Endpoint> {
  const { hostname, port } = new URL(url);
  return { host: hostname.replace(/^\[|\]$/g, ""), port: Number(port || 443) };
}

export function isLoopback(url: string): boolean {
  return /^(localhost|::1|127(\.\d+){3})$/.test(endpointOf(url).host);
}

export function lifetimeOf({ certLifetime = YEAR }: WebhookServing): number {
  const lifetime = milliseconds(certLifetime);
  if (lifetime >= 10_000 && lifetime <= 10 * YEAR) return lifetime;
  throw new SetpointError('--webhook-cert-lifetime must be from "10s" to "87600h".');
}

/** Throws if the options cannot work. */
export function checkServing(options: WebhookServing): void {
  const { service, certDir, url, address, certLifetime, condition } = options;
  const refuse = (problem: string): never => {
    throw new SetpointError(problem);
  };
  if ([service, certDir, url].filter((each) => each !== undefined).length > 1) {
    refuse("--webhook-service, --webhook-cert-dir and --webhook-url exclude each other: choose one.");
  }
  if (condition !== undefined && (service ?? certDir) !== undefined) {
    refuse("A condition narrows only webhooks that the process registers itself: leave it out.");
  }
  if (certDir === "") refuse("--webhook-cert-dir cannot be empty.");
  if (certDir && certLifetime !== undefined) {
    refuse("--webhook-cert-lifetime does not apply to a mounted certificate: leave it out.");
  }
  if (service !== undefined && !isDnsLabel(service)) {
    refuse(`--webhook-service cannot be ${JSON.stringify(service)}: give the name of a Service.`);
  }
  if (url !== undefined && !(URL.canParse(url) && /^https:\/\/[^/?#@]+\/?$/.test(url))) {
    refuse(
      `--webhook-url cannot be ${JSON.stringify(url)}: give one such as https://example.com:9443, with no path.`,
    );
  }
  if (address !== undefined) parseAddress(address);
  lifetimeOf(options);
}
