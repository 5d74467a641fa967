// Runs in the server's image: once before the server starts, and then beside it.
import { spawnSync } from "node:child_process";
import { connect } from "setpoint/client";
import { type App, DATA_FOLDER, liveFolder, PORTS } from "../names.ts";
import { Helper } from "./helper.ts";

const [mode, app, base = "", shard, pod = "", uid = ""] = process.argv.slice(2) as [string, App, ...string[]];

// Whatever it was doing, the next one carries on from what is on the volume.
process.once("SIGTERM", () => process.exit(mode === "prepare" ? 143 : 0));

const tool = app === "prometheus" ? "promtool" : "amtool";
if (spawnSync(tool, ["--version"]).error) {
  console.error(`error: the image has no ${tool} on its PATH, which the configuration is checked with`);
  process.exit(1);
}

const helper = new Helper({
  client: await connect(),
  app,
  base,
  shard: Number(shard),
  pod,
  uid,
  tool,
  port: PORTS[app],
  live: liveFolder(app),
  data: DATA_FOLDER,
  log: console.log,
});
const { signal } = new AbortController();
await (mode === "prepare" ? helper.prepare(signal) : helper.follow(signal));
process.exit(0);
