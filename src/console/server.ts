// The console's HTTP server. It acts as the user, so nothing but the user's own tab may reach it.
import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import type { CatalogFlags } from "../cli/catalog/flags.ts";
import { PACKAGE_ROOT } from "../cli/package.ts";
import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { messageOf, SetpointError } from "../wire/errors.ts";
import { stringifyJson } from "../wire/json.ts";
import { Inventory } from "./inventory.ts";
import { routesOf } from "./routes.ts";

export interface ConsoleOptions extends CatalogFlags {
  /** A free one by default. */
  readonly port?: number;
  readonly signal: AbortSignal;
}

const HEADERS = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "cross-origin-resource-policy": "same-origin",
  "cache-control": "no-store",
};
const ASSETS = new Map([
  ["/page.js", "text/javascript"],
  ["/page.css", "text/css"],
]);
const ICON =
  "data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Ccircle cx='8' cy='8' r='6' fill='none' stroke='%234f5bd5' stroke-width='2'/%3E%3Ccircle cx='8' cy='8' r='2' fill='%234f5bd5'/%3E%3C/svg%3E";
/** Changes are told at most this often. */
const BEAT = 400;

/** Serves until the signal aborts. Resolves to the URL, with its token. It reads nothing until a page is opened. */
export async function startConsole(
  client: Client,
  { port = 0, signal, ...flags }: ConsoleOptions,
): Promise<string> {
  const token = randomBytes(24).toString("base64url");
  const listeners = new Set<ServerResponse>();
  let beat: NodeJS.Timeout | undefined;
  const changed = (): void => {
    beat ??= setTimeout(() => {
      beat = undefined;
      for (const each of listeners) each.write("data: changed\n\n");
    }, BEAT).unref();
  };
  const inventory = new Inventory(client, changed, signal);
  const routes = routesOf(client, inventory, flags);
  let started: Promise<void> | undefined;

  async function respond(request: IncomingMessage, reply: ServerResponse): Promise<void> {
    const send = (code: number, type: string, body: string | Buffer): void =>
      void reply.writeHead(code, { ...HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
    const { pathname, searchParams } = new URL(request.url ?? "/", "http://localhost");
    const refusal = refusalOf(
      request,
      (server.address() as AddressInfo).port,
      searchParams.get("token") ?? "",
      token,
    );
    if (refusal) return send(403, "text/plain", refusal);
    if (pathname === "/") return send(200, "text/html", pageOf(token));
    const asset = ASSETS.get(pathname);
    if (asset) return send(200, asset, await readFile(join(PACKAGE_ROOT, "dist/console", pathname)));
    if (pathname === "/api/live") {
      reply
        .writeHead(200, { ...HEADERS, "content-type": "text/event-stream" })
        .write("retry: 1000\ndata: open\n\n");
      listeners.add(reply.once("close", () => listeners.delete(reply)));
      return;
    }
    const route = routes.get(`${request.method} ${pathname}`);
    if (!route) return send(404, "text/plain", "There is no such page.");
    try {
      await (started ??= inventory.start().catch((error: unknown) => {
        started = undefined;
        throw error;
      }));
      const result = await route((name) => searchParams.get(name) ?? "");
      if (typeof result === "string") send(200, "text/csv", result);
      else send(200, "application/json", stringifyJson(result));
    } catch (error) {
      send(
        isApiError(error, 404) ? 404 : 502,
        "application/json",
        JSON.stringify({ error: messageOf(error) }),
      );
    }
  }

  const server = createServer((request, reply) => void respond(request, reply).catch(() => reply.destroy()));
  await once(server.listen(port, "127.0.0.1"), "listening").catch((error: unknown) => {
    throw new SetpointError(`The console cannot listen on port ${port}: ${messageOf(error)}.`);
  });
  signal.addEventListener("abort", () => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`;
}

/** The Host stops a name that was rebound to loopback, the Origin another site's script, and the token another user. */
function refusalOf(
  { headers: { host = "", origin }, method }: IncomingMessage,
  port: number,
  given: string,
  token: string,
): string | undefined {
  if (![`127.0.0.1:${port}`, `localhost:${port}`].includes(host))
    return "The console answers only as 127.0.0.1 or localhost.";
  if (origin === undefined ? method !== "GET" : origin !== `http://${host}`)
    return "The console answers only its own page.";
  const [ours, theirs] = [Buffer.from(token), Buffer.from(given)];
  return ours.length === theirs.length && timingSafeEqual(ours, theirs)
    ? undefined
    : "Open the whole link that the console printed, with its token.";
}

function pageOf(token: string): string {
  return `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Setpoint</title><link rel="icon" href="${ICON}"><link rel="stylesheet" href="page.css?token=${token}">
<script type="module" src="page.js?token=${token}"></script><body><noscript>The console needs JavaScript.</noscript></body></html>`;
}
