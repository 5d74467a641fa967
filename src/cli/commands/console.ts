import { spawn } from "node:child_process";
import { once } from "node:events";
import { startConsole } from "../../console/server.ts";
import type { CatalogFlags } from "../catalog/flags.ts";
import { type ConnectFlags, withClient } from "../connect.ts";
import { namespaceOf } from "../flags.ts";
import { print, say, UsageError } from "../terminal.ts";

export interface ConsoleFlags extends ConnectFlags, CatalogFlags {
  readonly namespace?: string;
  readonly port?: string;
  readonly open?: boolean;
}

export async function serveConsole(flags: ConsoleFlags): Promise<void> {
  const { port = "0", catalog, insecureRegistry } = flags;
  if (!/^\d{1,5}$/.test(port) || Number(port) > 65_535)
    throw new UsageError(`--port cannot be ${JSON.stringify(port)}: give a number up to 65535.`);
  const namespace = flags.namespace === undefined ? undefined : namespaceOf("--namespace", flags.namespace);
  await withClient(flags, async (client) => {
    // A cluster that does not answer is told here, and not first in the browser.
    await client.request({ path: "/version" });
    const stopping = new AbortController();
    const url = await startConsole(namespace ? client.derive({ namespace }) : client, {
      port: Number(port),
      catalog,
      insecureRegistry,
      signal: stopping.signal,
    });
    say(`The console of ${client.server} is at this address, until Ctrl-C. Whoever has it can act as you.`);
    print(url);
    if (flags.open)
      spawn(process.platform === "darwin" ? "open" : "xdg-open", [url], { stdio: "ignore", detached: true })
        .on("error", () => say("warning: No browser could be opened."))
        .unref();
    await Promise.race(["SIGINT", "SIGTERM", "SIGHUP"].map((name) => once(process, name)));
    stopping.abort();
  });
}
