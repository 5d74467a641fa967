import { lstatSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SetpointError } from "../../wire/errors.ts";
import { digest } from "../../wire/names.ts";

/** Where this user's operators on this machine put their sockets. */
export function whyFolder(): string {
  return join(tmpdir(), `setpoint-why-${process.getuid?.() ?? "user"}`);
}

/** How the sockets of one cluster's operators begin. The process's id comes next. */
export function socketPrefix(server: string): string {
  return `${digest(server.replace(/\/+$/, ""), 8)}-`;
}

/** Anyone can make this name in a shared /tmp first, to read records or to forge them. */
export function demandPrivate(folder: string): void {
  const found = lstatSync(folder);
  if (found.isDirectory() && found.uid === process.getuid?.() && (found.mode & 0o077) === 0) return;
  throw new SetpointError(
    `${folder} is not a folder that only you can use: remove it, or set TMPDIR to another place.`,
  );
}
