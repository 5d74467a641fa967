import * as z from "zod";
import { validityOf } from "../wire/certificates.ts";

/** An authority whose key is absent was rebuilt from the certificates that it had signed. */
const authority = z.object({ cert: z.string(), key: z.string().optional() });

export const trustSchema = z.object({
  format: z.literal(1),
  /** Signs certificates. */
  current: authority,
  /** Trusted, and about to sign. */
  next: authority.optional(),
  /** Still trusted, for the certificates that it signed. */
  previous: z.string().optional(),
  since: z.number(),
  /** The last request for a rotation that was taken up. */
  rotation: z.string(),
  urgent: z.boolean(),
});

export type Trust = z.output<typeof trustSchema>;

export interface Circumstances {
  readonly now: number;
  /** Of a leaf, in milliseconds. */
  readonly lifetime: number;
  readonly rotation: string;
  /** Every server has loaded the present bundle and leaves. */
  readonly loaded: boolean;
}

const TEN_YEARS = 3650 * 24 * 3600_000;

export function authorityLifetime(leafLifetime: number): number {
  return Math.max(TEN_YEARS, 5 * leafLifetime);
}

export function bundleOf({ previous, current, next }: Trust): string {
  return [previous, current.cert, next?.cert].join("");
}

/**
 * The next stage of a rotation: trust both, sign with the new, drop the old. The pauses suit any client
 * that reloads often enough to keep up with its own certificate, which is renewed at half its life.
 */
export async function advanced(
  trust: Trust,
  { now, lifetime, rotation, loaded }: Circumstances,
  newAuthority: () => Promise<Trust["current"]>,
): Promise<Trust> {
  const { current, next, previous, since } = trust;
  const left = validityOf(current.cert).expires - now;
  const asked = rotation !== trust.rotation || !current.key;
  const isDue = (pause: number): boolean => loaded && (trust.urgent || asked || now - since >= pause);
  if (next) {
    if (left > 0 && !isDue(Math.min(lifetime, left) / 2)) return trust;
    return { ...trust, current: next, next: undefined, previous: current.cert, since: now };
  }
  if (previous) return isDue(lifetime) ? { ...trust, previous: undefined, urgent: false, since: now } : trust;
  if (!asked && left > 3 * lifetime) return trust;
  return { ...trust, next: await newAuthority(), since: now, rotation, urgent: asked };
}
