import { createServer } from "node:http";
import type { Health } from "./health.ts";
import { type Listening, listen } from "./listen.ts";
import type { Registry } from "./registry.ts";

const TEXT = "text/plain; charset=utf-8";

type Answer = readonly [code: number, body: string, type?: string];

function verdict(problems: readonly string[]): Answer {
  return problems.length > 0 ? [503, `${problems.join("\n")}\n`] : [200, "ok\n"];
}

/** Serves /metrics, /healthz and /readyz to anyone who can connect. */
export function serveEndpoints(address: string, registry: Registry, health: Health): Promise<Listening> {
  const answer = (method = "", url = ""): Answer => {
    if (method !== "GET" && method !== "HEAD") return [405, "Only GET is served.\n"];
    const [path] = url.split("?", 1);
    if (path === "/metrics") return [200, registry.render(), "text/plain; version=0.0.4; charset=utf-8"];
    if (path === "/healthz") return verdict(health.dead());
    if (path === "/readyz") return verdict(health.unready());
    return [404, "Only /metrics, /healthz and /readyz are served.\n"];
  };
  // There is no limit on connections, which would let anyone fail the probes by holding a few open.
  const limits = { headersTimeout: 5000, requestTimeout: 5000, connectionsCheckingInterval: 5000 };
  const server = createServer(limits, (request, response) => {
    const [code, body, type = TEXT] = answer(request.method, request.url);
    response.writeHead(code, { "content-type": type, "x-content-type-options": "nosniff" }).end(body);
  });
  return listen(server, address, "metrics");
}
