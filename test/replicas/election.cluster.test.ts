import { whileLeader } from "setpoint";
import { ConfigMap, Lease } from "setpoint/kinds";
import { eventually, testCluster } from "setpoint/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { gate } from "../runtime/fixtures/rig.ts";

const cluster = await testCluster();
afterAll(() => cluster.stop());

function stand(client, options = {}) {
  const withdraw = new AbortController();
  const terms = [];
  const done = whileLeader(
    { client, name: "boss", leaseDuration: "1h", signal: withdraw.signal, ...options },
    (term) => {
      terms.push(term);
      return new Promise((_, reject) =>
        term.signal.addEventListener("abort", () => reject(term.signal.reason)),
      );
    },
  );
  const stop = () => {
    withdraw.abort();
    return done;
  };
  onTestFinished(stop);
  return { terms, stop, elected: (times = 1) => eventually(() => terms[times - 1]) };
}

test("of many candidates one leads at a time, and each gets its turn as the others withdraw", async () => {
  const { client } = await cluster.namespace();
  const candidates = Array.from({ length: 5 }, () => stand(client));
  const leading = () => candidates.filter(({ terms }) => terms.some((term) => term.isValid()));
  for (let turn = 0; turn < 5; turn++) {
    await eventually(() => leading().length > 0);
    expect(leading()).toHaveLength(1);
    await leading()[0].stop();
  }
  expect(candidates.map(({ terms }) => terms.length)).toEqual([1, 1, 1, 1, 1]);
  expect((await client.get(Lease, "boss")).spec).toMatchObject({ holderIdentity: "", leaseTransitions: 4 });
});

test("the Lease is held until the work has ended, and the work's failure is the caller's", async () => {
  const { client } = await cluster.namespace();
  const [began, finish] = [gate(), gate()];
  const failing = whileLeader({ client, name: "boss", identity: "me" }, async () => {
    began.open();
    await finish.opened;
    throw new Error("Out of ink.");
  });
  await began.opened;
  expect((await client.get(Lease, "boss")).spec).toMatchObject({
    holderIdentity: expect.stringMatching(/^me_/),
    leaseDurationSeconds: 15,
  });
  finish.open();
  await expect(failing).rejects.toThrow("Out of ink.");
  expect((await client.get(Lease, "boss")).spec?.holderIdentity).toBe("");
});

test("a holder's clock does not matter: a renewal in the future expires, and one in the past holds", async () => {
  const { client } = await cluster.namespace();
  const held = (name, renewTime, leaseDurationSeconds) =>
    client.create(Lease, {
      metadata: { name },
      spec: { holderIdentity: "other", renewTime, leaseDurationSeconds },
    });
  await held("past", "2001-01-01T00:00:00.000000Z", 3600);
  await held("future", "2999-01-01T00:00:00.000000Z", 1);
  const waiting = stand(client, { name: "past" });
  await stand(client, { name: "future" }).elected();
  expect(waiting.terms).toEqual([]);
});

test("a lost reply and someone's label do not end a term, but someone's takeover does", async () => {
  const { client, name: namespace } = await cluster.namespace();
  const proxy = await cluster.proxy();
  const lostFirst = proxy.loseReply({ kind: Lease, verb: "create" });
  const leader = stand(proxy.client.derive({ namespace }), { leaseDuration: "10s" });
  const term = await leader.elected();
  await proxy.loseReply({ kind: Lease, verb: "update" }).fired();
  const { spec } = await client.patch(Lease, "boss", { metadata: { labels: { team: "a" } } });
  await eventually(async () => (await client.get(Lease, "boss")).spec?.renewTime !== spec?.renewTime);
  expect([lostFirst.hits.length, term.isValid(), leader.terms.length]).toEqual([1, true, 1]);
  await term.client.create(ConfigMap, { metadata: { name: "during" } });

  await client.patch(Lease, "boss", { spec: { holderIdentity: "other", leaseDurationSeconds: 1 } });
  await leader.elected(2);
  await expect(term.client.create(ConfigMap, { metadata: { name: "after" } })).rejects.toThrow(
    "no longer in charge",
  );
  expect((await client.get(Lease, "boss")).metadata.labels).toEqual({ team: "a" });
});

test.each([
  [{ name: "Not A Name" }, "cannot name a Lease"],
  [{ name: "boss", leaseDuration: "1500ms" }, "give whole seconds"],
])("%j is refused", async (options, message) => {
  await expect(whileLeader({ client: cluster.client, ...options }, () => {})).rejects.toThrow(message);
});
