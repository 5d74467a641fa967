import {
  controller,
  counter,
  gauge,
  histogram,
  type LogEntry,
  operator,
  startOperator,
  TerminalError,
} from "setpoint";
import { ConfigMap, Secret } from "setpoint/kinds";
import { eventually } from "setpoint/testing";
import { describe, expect, test } from "vitest";
import { gate, rig } from "../runtime/fixtures/rig.ts";
import { sites } from "../versions/fixtures/sites.ts";
import { addressIn, fetchText, SERVED, scrape } from "./fixtures/scrape.ts";

const { Thing, start, cluster } = rig("metrics");
const C = 'controller="thing"';
const Q = `${C},name="thing"`;

describe("controller-runtime's metrics", () => {
  test("count each way in which a reconcile ends, and each request", async () => {
    const tried = new Set();
    const t = await start(
      {
        timeout: "3s",
        async reconcile({ metadata: { name } }, ctx) {
          if (name === "later") ctx.requeueAfter("1h");
          if (name === "terminal") throw new TerminalError("No");
          if (tried.has(name)) return;
          tried.add(name);
          if (name === "bug") ctx.noSuchMethod();
          if (name === "slow") await gate().opened;
        },
      },
      SERVED,
    );
    const { logs, records } = t.running();
    expect((await scrape(logs))[`controller_runtime_reconcile_total{${C},result="error"}`]).toBe(0);
    for (const name of ["later", "terminal", "bug", "slow"]) await t.create({}, name);
    await Promise.all([t.ready("later"), t.ready("bug"), t.ready("slow"), t.notReady("No", "terminal")]);
    await t.running().idle();
    const found = await scrape(logs);
    const host = new URL(t.proxy.config.server).host;
    expect(found).toMatchObject({
      [`controller_runtime_reconcile_total{${C},result="success"}`]: 2,
      [`controller_runtime_reconcile_total{${C},result="requeue_after"}`]: 1,
      [`controller_runtime_reconcile_total{${C},result="error"}`]: 3,
      [`controller_runtime_reconcile_errors_total{${C}}`]: 3,
      [`controller_runtime_terminal_reconcile_errors_total{${C}}`]: 1,
      [`controller_runtime_reconcile_panics_total{${C}}`]: 1,
      [`controller_runtime_reconcile_timeouts_total{${C}}`]: 1,
      [`controller_runtime_reconcile_time_seconds_count{${C}}`]: records.length,
      [`controller_runtime_reconcile_time_seconds_bucket{${C},le="+Inf"}`]: records.length,
      [`controller_runtime_max_concurrent_reconciles{${C}}`]: 16,
      'setpoint_cached_objects{resource="things.metrics.runtime.test"}': 4,
      [`workqueue_adds_total{${Q}}`]: 6,
      [`workqueue_retries_total{${Q}}`]: 3,
      [`workqueue_queue_duration_seconds_count{${Q}}`]: 6,
      [`workqueue_work_duration_seconds_bucket{${Q},le="9.999999999999999e-06"}`]: 0,
      [`rest_client_requests_total{code="200",host="${host}",method="PATCH"}`]: t.proxy.writes({
        verb: "patch",
      }).length,
    });
    expect(found[`controller_runtime_reconcile_time_seconds_sum{${C}}`]).toBeGreaterThan(2.9);
    expect(found.process_resident_memory_bytes).toBeGreaterThan(1e7);
    expect(found.process_cpu_seconds_total).toBeGreaterThan(0);
  });

  test("show the queue as it is", async () => {
    const { open, opened } = gate();
    const t = await start({ concurrency: 2, reconcile: () => opened }, SERVED);
    for (const name of "abcde") await t.create({}, name);
    const depth = `workqueue_depth{${Q},priority="0"}`;
    await eventually(async () => (await scrape(t.running().logs))[depth] === 3);
    const busy = await scrape(t.running().logs);
    expect(busy[`controller_runtime_active_workers{${C}}`]).toBe(2);
    expect(busy[`workqueue_unfinished_work_seconds{${Q}}`]).toBeGreaterThan(
      busy[`workqueue_longest_running_processor_seconds{${Q}}`],
    );
    open();
    await t.running().idle();
    expect(await scrape(t.running().logs)).toMatchObject({
      [depth]: 0,
      [`workqueue_unfinished_work_seconds{${Q}}`]: 0,
    });
  });
});

describe("the author's metrics", () => {
  const seen = counter({ name: "things_seen_total", help: "Seen.", labels: ["mode"], maxSeries: 3 });
  const items = gauge({ name: "thing_items", help: "Items.", labels: ["mode"] });
  const sizes = histogram({ name: "thing_size", help: "Sizes.", buckets: [1, 2] });

  test("belong to one running operator, and a gauge's series goes with the last object that set it", async () => {
    const options = {
      reconcile({ spec }, ctx) {
        ctx.metric(items, { mode: spec.mode }).set(spec.items.length);
        ctx.metric(sizes).observe(spec.items.length);
      },
      triggers: [({ metric }) => metric(seen, { mode: "trigger" }).add(2)],
    };
    const [t, other] = await Promise.all([start(options, SERVED), start(options, SERVED)]);
    for (const name of "ab") await t.create({ items: ["x", "y"] }, name);
    await eventually(() => t.running().records.length === 2);
    const series = 'thing_items{mode="normal"}';
    expect(await scrape(t.running().logs)).toMatchObject({
      [series]: 2,
      'things_seen_total{mode="trigger"}': 2,
      'thing_size_bucket{le="1"}': 0,
      'thing_size_bucket{le="2"}': 2,
    });
    expect(await scrape(other.running().logs)).not.toHaveProperty([series]);
    await t.client.delete(Thing, "a");
    await t.barrier();
    expect(await scrape(t.running().logs)).toHaveProperty([series]);
    await t.client.delete(Thing, "b");
    await t.barrier();
    expect(await scrape(t.running().logs)).not.toHaveProperty([series]);
  });

  test("users' text cannot forge a sample, leak a Secret or make series without end", async () => {
    const t = await start(
      {
        reads: [Secret],
        async reconcile({ spec }, ctx) {
          await ctx.get(Secret, "s");
          ctx.metric(seen, { mode: spec.mode }).add();
        },
      },
      SERVED,
    );
    await t.client.create(Secret, { metadata: { name: "s" }, stringData: { key: "hunter2hunter2" } });
    await t.restart();
    const modes = ['"} 1\nforged{a="\\\u001b', "hunter2hunter2", "third", "fourth", "fifth"];
    for (const [at, mode] of modes.entries()) {
      await t.create({ mode }, `n${at}`);
      await t.ready(`n${at}`);
    }
    const found = await scrape(t.running().logs);
    expect(Object.keys(found).filter((key) => /^(things_seen|forged)/.test(key))).toEqual([
      'things_seen_total{mode="\\"} 1\\nforged{a=\\"\\\\\ufffd"}',
      'things_seen_total{mode="[redacted]"}',
      'things_seen_total{mode="third"}',
    ]);
    expect(found['setpoint_metric_updates_dropped_total{metric="things_seen_total"}']).toBeGreaterThanOrEqual(
      2,
    );
    expect(t.running().logs.filter(({ metric }) => metric === "things_seen_total")).toHaveLength(1);
  });
});

describe("the probes", () => {
  const quick = { ...SERVED, unhealthyAfter: "400ms" };
  const until = (logs: readonly LogEntry[], path: string, code: number) =>
    eventually(async () => {
      const answer = await fetchText(addressIn(logs), path);
      return answer.code === code && answer.text;
    });

  test("say alive but not ready while the caches sync, and serve nothing else", async () => {
    const logs: LogEntry[] = [];
    const t = await start(
      { reconcile() {} },
      { ...quick, logLevel: "debug", log: (entry) => logs.push(entry) },
    );
    const first = addressIn(logs);
    const held = t.proxy.holdRequest({ kind: Thing, times: Infinity });
    const restarted = t.restart(async () => {
      await expect(fetchText(first, "/healthz")).rejects.toThrow("fetch failed");
      logs.length = 0;
    });
    await held.fired();
    const address = addressIn(logs);
    expect(await fetchText(address, "/healthz")).toEqual({ code: 200, text: "ok\n" });
    expect(await fetchText(address, "/readyz")).toEqual({ code: 503, text: "The operator is syncing.\n" });
    held.release();
    await restarted;
    expect((await fetchText(address, "/readyz?verbose")).code).toBe(200);
    expect((await fetchText(address, "/why")).code).toBe(404);
    expect((await fetch(`http://${address}/metrics`, { method: "POST", body: "x" })).status).toBe(405);
  });

  test("fail while a watch is dead, and pass once it is back", async () => {
    const t = await start({ owns: [ConfigMap], reconcile() {} }, quick);
    const { logs } = t.running();
    const refusal = t.proxy.refuse({ kind: ConfigMap, times: Infinity }, 500);
    t.proxy.cutWatches({ kind: ConfigMap });
    expect(await until(logs, "/readyz", 503)).toMatch(
      /^The watch of configmaps has been failing for \d+ s\.\n$/,
    );
    expect(await until(logs, "/healthz", 503)).toContain("configmaps");
    expect((await scrape(logs))['setpoint_watch_failing_seconds{resource="configmaps"}']).toBeGreaterThan(
      0.4,
    );
    refusal.release();
    await until(logs, "/readyz", 200);
    await until(logs, "/healthz", 200);
  });

  test("fail while the queue is stuck", async () => {
    const t = await start({ timeout: "200ms", reconcile() {} }, quick);
    const held = t.proxy.holdRequest({ subresource: "status" });
    await t.create();
    expect(await until(t.running().logs, "/healthz", 503)).toContain("The queue of thing has been stuck");
    held.release();
    await until(t.running().logs, "/healthz", 200);
  });

  test("an outage of the API server makes the operator unready, and never dead", async () => {
    const t = await start({ reconcile() {} }, quick);
    const { logs } = t.running();
    await t.proxy.down();
    await eventually(async () => {
      const { text } = await fetchText(addressIn(logs), "/readyz");
      const { code } = await fetchText(addressIn(logs), "/healthz");
      if (code !== 200) return "died";
      return /for [2-9] s/.test(text) && "lived";
    }).then((outcome) => expect(outcome).toBe("lived"));
    expect(Object.keys(await scrape(logs))).toContainEqual(expect.stringContaining('code="<error>"'));
    await t.proxy.up();
    await until(logs, "/readyz", 200);
  });

  test("an operator that converts is ready before its caches sync, since they need its webhook", async () => {
    const { v2 } = sites("converting.seeing.test");
    const logs: LogEntry[] = [];
    const proxy = await cluster().proxy();
    const held = proxy.holdRequest({ kind: v2, verb: "watch" });
    const declared = operator({ name: "converting", controllers: [controller(v2, { reconcile() {} })] });
    const starting = cluster().run(declared, {
      ...SERVED,
      proxy,
      logLevel: "debug",
      log: (entry) => logs.push(entry),
    });
    await held.fired();
    expect((await fetchText(addressIn(logs), "/readyz")).code).toBe(200);
    expect(logs.map(({ message }) => message)).not.toContain("Started");
    held.release();
    await (await starting).stop();
  });

  test("a standby is ready", async () => {
    const logs: LogEntry[] = [];
    const options = { ...quick, replicas: { mode: "leader" }, log: (entry) => logs.push(entry) };
    const t = await start({ reconcile() {} }, SERVED);
    const declared = operator({
      name: "standby",
      controllers: [controller(Thing, { status: "none", reconcile() {} })],
    });
    const run = () => startOperator(declared, { ...options, client: t.client, namespaces: [t.namespace] });
    await using leader = await run();
    await eventually(() => /^leader_election_master_status\S+ 1$/m.test(leader.metrics()));
    logs.length = 0;
    await using standby = await run();
    expect(standby.metrics()).toMatch(/^leader_election_master_status\S+ 0$/m);
    expect((await fetchText(addressIn(logs), "/readyz")).code).toBe(200);
  });

  test("an address that is taken stops the start, with the remedy", async () => {
    const t = await start({ reconcile() {} }, SERVED);
    const metricsAddress = addressIn(t.running().logs);
    await expect(start({ reconcile() {} }, { metricsAddress })).rejects.toThrow(
      /EADDRINUSE.*choose another address/,
    );
  });
});
