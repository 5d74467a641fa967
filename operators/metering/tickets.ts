// A signed, short-lived statement of who is calling the meter.
import { createHmac, timingSafeEqual } from "node:crypto";

export interface User {
  readonly username?: string;
  readonly uid?: string;
  readonly groups?: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

export type Caller = { readonly user: User } | { readonly operator: true };

const LIFETIME = 5 * 60_000;

function sign(key: string, text: string): Buffer {
  return createHmac("sha256", key).update(text).digest();
}

export function ticketFor(key: string, caller: Caller, now: number): string {
  const text = Buffer.from(JSON.stringify({ caller, until: now + LIFETIME })).toString("base64url");
  return `${text}.${sign(key, text).toString("base64url")}`;
}

export function callerOf(key: string, ticket: string, now: number): Caller | undefined {
  const [text = "", signature = ""] = ticket.split(".");
  const [given, right] = [Buffer.from(signature, "base64url"), sign(key, text)];
  if (given.length !== right.length || !timingSafeEqual(given, right)) return undefined;
  const { caller, until } = JSON.parse(Buffer.from(text, "base64url").toString()) as {
    caller: Caller;
    until: number;
  };
  return now < until ? caller : undefined;
}
