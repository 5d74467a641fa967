import { createPrivateKey, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { createAuthority, type Identity, issueCertificate, validityOf } from "../../wire/certificates.ts";

/** A serving certificate and the authority that signed it and nothing else. The authority's key is not kept. */
export interface Generation extends Identity {
  readonly ca: string;
}

/** The certificates of an operator's replicas. */
export interface Keys {
  readonly current: Generation;
  /** Trusted already, and served once every API server has had time to learn that. */
  readonly next?: Generation;
  /** The authority before `current`, whose certificate a slow replica may still serve. */
  readonly previousCa?: string;
}

/** What the certificates must be like. */
export interface Policy {
  readonly hosts: readonly string[];
  /** In milliseconds. */
  readonly lifetime: number;
}

/** The next step of a rotation, and in how many milliseconds it is due. */
export interface Step {
  readonly action: "issue" | "switch";
  readonly wait: number;
}

const LONGEST_OVERLAP = 60_000;

export async function issueGeneration({ hosts, lifetime }: Policy): Promise<Generation> {
  const authority = await createAuthority({ name: `setpoint-webhooks-${Date.now()}`, lifetime });
  const serving = await issueCertificate(authority, { name: "setpoint-webhooks", hosts, lifetime });
  return { ...serving, ca: authority.cert };
}

/** Whether the three parts belong together. */
export function isWhole({ ca, cert, key }: Generation): boolean {
  try {
    const serving = new X509Certificate(cert);
    return (
      serving.checkPrivateKey(createPrivateKey(key)) && serving.verify(new X509Certificate(ca).publicKey)
    );
  } catch {
    return false;
  }
}

/** The authorities that the API server must trust, as a `caBundle` holds them. */
export function bundleOf({ previousCa, current, next }: Keys): string {
  return Buffer.from([previousCa, current.ca, next?.ca].join("")).toString("base64");
}

/** `trustedFor` is how long every configuration has held the whole bundle; absent while one does not. */
export function stepOf({ current, next }: Keys, policy: Policy, now: number, trustedFor?: number): Step {
  const { issued, expires } = validityOf(current.cert);
  const lifetime = Math.min(expires - issued, policy.lifetime);
  const left = serves(current, policy.hosts) ? expires - now : 0;
  if (!next) return { action: "issue", wait: Math.min(left, issued + lifetime / 2 - now) };
  if (!serves(next, policy.hosts) || validityOf(next.cert).expires <= now)
    return { action: "issue", wait: 0 };
  const overlap = Math.min(lifetime / 10, LONGEST_OVERLAP);
  // Once the current one is useless, waiting protects nothing.
  return { action: "switch", wait: Math.min(left, trustedFor === undefined ? left : overlap - trustedFor) };
}

export async function advance(keys: Keys, { action }: Step, policy: Policy): Promise<Keys> {
  if (action === "switch" && keys.next) return { current: keys.next, previousCa: keys.current.ca };
  return { ...keys, next: await issueGeneration(policy) };
}

function serves({ cert }: Identity, hosts: readonly string[]): boolean {
  const certificate = new X509Certificate(cert);
  return hosts.every((host) => (isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host)));
}
