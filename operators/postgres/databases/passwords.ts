// Owners' passwords. Two logins take turns, so the last password works on while clients pick up the new one.
import { createHash, createHmac, pbkdf2Sync, randomBytes } from "node:crypto";
import { milliseconds, z } from "setpoint";
import type { PostgresDatabase } from "../kinds/database.ts";
import type { Database } from "../messages.ts";

const login = z.object({
  turn: z.union([z.literal(0), z.literal(1)]),
  password: z.string(),
  verifier: z.string(),
});

const owner = z.object({
  owner: z.string(),
  /** What clients are given. */
  current: login,
  /** It is handed out only once the primary has it. */
  next: login.optional(),
  previous: z.object({ verifier: z.string(), until: z.number() }).optional(),
  since: z.number(),
  rotation: z.string(),
});

export const passwordsSchema = z.object({ format: z.literal(1), owners: z.array(owner) });

export type Owner = z.output<typeof owner>;
export type Login = z.output<typeof login>;
type Policy = PostgresDatabase["spec"]["password"];

const ROUNDS = 4096;

/** SCRAM-SHA-256, as RFC 5802 and the server have it. The password itself never goes to the server. */
export function verifierOf(password: string, salt: Buffer): string {
  const salted = pbkdf2Sync(password, salt, ROUNDS, 32, "sha256");
  const keyOf = (use: string): Buffer => createHmac("sha256", salted).update(use).digest();
  const stored = createHash("sha256").update(keyOf("Client Key")).digest("base64");
  return `SCRAM-SHA-256$${ROUNDS}:${salt.toString("base64")}$${stored}:${keyOf("Server Key").toString("base64")}`;
}

function newLogin(turn: Login["turn"]): Login {
  const password = randomBytes(24).toString("hex");
  return { turn, password, verifier: verifierOf(password, randomBytes(16)) };
}

export function newOwner(name: string, { rotation = "" }: Policy, now: number): Owner {
  return { owner: name, current: newLogin(0), since: now, rotation };
}

export function verifiersOf({ current, next, previous }: Owner): Database["verifiers"] {
  const other = (next ?? previous)?.verifier ?? null;
  return current.turn === 0 ? [current.verifier, other] : [other, current.verifier];
}

/** One step of a rotation. `isApplied` says that the primary has the verifiers as they stand. */
export function rotated(
  own: Owner,
  { rotateEvery, rotation = "", grace }: Policy,
  now: number,
  isApplied: boolean,
): Owner {
  const { current, next, previous, since } = own;
  if (next) {
    const last = { verifier: current.verifier, until: now + milliseconds(grace) };
    return isApplied ? { ...own, current: next, next: undefined, previous: last, since: now } : own;
  }
  const isDue =
    rotation !== own.rotation || (rotateEvery !== undefined && now - since >= milliseconds(rotateEvery));
  if (isDue) return { ...own, next: newLogin(current.turn === 0 ? 1 : 0), previous: undefined, rotation };
  return previous && now >= previous.until ? { ...own, previous: undefined } : own;
}
