import { createHash } from "node:crypto";
import { testCluster } from "setpoint/testing";
import { afterAll, test } from "vitest";
import { parse } from "yaml";
import { liveFolderFor, publish, startPod } from "../fixtures/local-pod.ts";
import { monitoringPrograms } from "../fixtures/programs.ts";
import { fallbackName } from "../names.ts";

const PROGRAMS = {
  bookworm: await monitoringPrograms("bookworm"),
  trixie: await monitoringPrograms("trixie"),
};
const cluster = await testCluster();
afterAll(() => cluster.stop());

const config = { global: { scrape_interval: "30s" } };
const job = (id, more = {}) => ({ id, scrapeConfigs: [{ job_name: id, ...more }] });
const rule = (id, more = {}) => ({
  id,
  ruleGroups: [{ name: id, rules: [{ alert: "A", expr: "up", ...more }] }],
});

async function loadedBy(pod) {
  const { scrape_configs = [] } = parse((await pod.get("/api/v1/status/config")).data.yaml);
  const { groups } = (await pod.get("/api/v1/rules")).data;
  return [...scrape_configs.map((each) => each.job_name), ...groups.map(({ name }) => name)];
}

test.concurrent.for(Object.keys(PROGRAMS))(
  "%s: what promtool or the server refuses is left out, now and at the next start",
  async (suite, { expect, onTestFinished }) => {
    const { client } = await cluster.namespace();
    const live = liveFolderFor(onTestFinished);
    const start = () =>
      startPod({ client, app: "prometheus", programs: PROGRAMS[suite], live, onTestFinished });
    const bad = [
      rule("types", { expr: "rate(up)" }),
      rule("template", { labels: { a: "{{ nope }}" } }),
      job("field", { nope: 1 }),
    ];
    const first = await publish(client, { config, pieces: [job("a"), ...bad, rule("b")] });
    let pod = await start();
    expect((await first("Loaded", pod)).rejected).toMatchObject([
      { id: "types", message: expect.stringContaining("expected type range vector") },
      { id: "template", message: expect.stringContaining('function "nope" not defined') },
      { id: "field", message: expect.stringContaining("field nope not found") },
    ]);
    expect(await loadedBy(pod)).toEqual(["a", "b"]);

    // promtool does not read a certificate, and the server fails on it.
    const write = { url: "https://127.0.0.1:1/", tls_config: { ca_file: `${live}/files/ca` } };
    const sly = { id: "sly", remoteWrites: [write], files: { ca: "no certificate" } };
    const noise = createHash("shake256", { outputLength: 1 << 20 }).digest("base64");
    const pieces = [job("a"), job("c"), sly, rule("large", { annotations: { noise } })];
    const second = await publish(client, { config, pieces });
    for (const restarts of [false, true]) {
      if (restarts) pod = await pod.stop().then(start);
      expect((await second("Loaded", pod)).rejected).toMatchObject([{ id: "sly", byServer: true }]);
      expect(await loadedBy(pod)).toEqual(["a", "c", "large"]);
    }
  },
);

test.concurrent.for(Object.keys(PROGRAMS))(
  "%s: an Alertmanager keeps its last good configuration, in a new Pod too",
  async (suite, { expect, onTestFinished }) => {
    const { client } = await cluster.namespace();
    const start = () => startPod({ client, app: "alertmanager", programs: PROGRAMS[suite], onTestFinished });
    const routed = (receiver, name = receiver) => ({
      config: { route: { receiver }, receivers: [{ name }] },
    });
    await publish(client, routed("first"), fallbackName("a"));
    const first = await publish(client, routed("first"));
    let pod = await start();
    await first("Loaded", pod);

    const broken = await publish(client, routed("absent", "second"));
    for (const restarts of [false, true]) {
      if (restarts) pod = await pod.stop().then(start);
      expect((await broken("Refused", pod)).problem).toContain('undefined receiver "absent"');
      await expect
        .poll(() => pod.get("/api/v2/receivers").catch(() => {}), { timeout: 60_000 })
        .toEqual([{ name: "first" }]);
    }
    await (await publish(client, routed("second")))("Loaded", pod);
    expect(await pod.get("/api/v2/receivers")).toEqual([{ name: "second" }]);
  },
);
