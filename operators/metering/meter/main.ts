// The meter's process.
import { createServer, type IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { connect } from "setpoint/client";
import { DATA_FOLDER, kubeletAccount, PORT } from "../names.ts";
import { openEmbedded, openPostgres } from "../store/database.ts";
import { migrate } from "../store/migrations.ts";
import { Overtaken, Store } from "../store/store.ts";
import { callerOf } from "../tickets.ts";
import { answer } from "./api.ts";
import { Metering, type Settings } from "./meter.ts";
import { kubeletSampler, prometheusSampler } from "./use.ts";
import { clock } from "./watches.ts";

const [LARGEST_REQUEST, MOST_AT_ONCE] = [64 * 1024, 16];

function fail(error: Error): never {
  console.error(`error: ${error.message}`);
  process.exit(1);
}
process.on("uncaughtException", fail);

const { METER_SETTINGS = "", METER_KEY = "", METER_DATABASE } = process.env;
const settings = JSON.parse(METER_SETTINGS) as Settings;
const client = await connect();
const database = await (METER_DATABASE === undefined
  ? openEmbedded(`${DATA_FOLDER}/meter.duckdb`)
  : openPostgres(METER_DATABASE));
await migrate(database);
const metering = new Metering(client, await Store.open(database, clock()), settings);
const sample = settings.prometheus
  ? prometheusSampler(settings.prometheus)
  : kubeletSampler(client, kubeletAccount(settings.name), settings.verifyKubelets);
void metering.watches.run(new AbortController().signal);
process.once(
  "SIGTERM",
  () =>
    void metering
      .flush()
      .then(() => database.close())
      .then(() => process.exit(0)),
);

let busy = 0;
async function serve(request: IncomingMessage): Promise<unknown> {
  let text = "";
  for await (const chunk of request.setEncoding("utf8")) {
    text += chunk;
    if (text.length > LARGEST_REQUEST) throw new Error("A request may have 64 KiB.");
  }
  const { ticket, request: asked } = JSON.parse(text) as { ticket?: unknown; request?: unknown };
  const caller = typeof ticket === "string" ? callerOf(METER_KEY, ticket, Date.now()) : undefined;
  if (!caller) throw new Error("The ticket is not this meter's, or has expired.");
  if (busy >= MOST_AT_ONCE && "user" in caller) throw new Error("The meter is busy: try again.");
  busy++;
  return answer(request.url?.slice(1) ?? "", asked, caller, metering, client).finally(() => busy--);
}

// Until its first batch, it would answer with less than it knows.
while (metering.watches.broken.size > 0 && process.uptime() < 60) await sleep(50);
await metering.flush();
createServer((request, reply) => {
  const served = request.method === "POST" ? serve(request) : Promise.resolve("Ask through setpoint report.");
  void served
    .then(
      (result) => ({ result }),
      (error: Error) => (error instanceof Overtaken ? fail(error) : { error: error.message }),
    )
    .then((body) => reply.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(body)));
}).listen(PORT);

for (const beat = settings.interval * 1000; ; await sleep(beat - (Date.now() % beat)))
  await metering.beat(sample);
