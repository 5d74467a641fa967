import { fileURLToPath } from "node:url";
import { eventually, testCluster } from "setpoint/testing";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { setpoint } from "../../src/cli/fixtures/cli.ts";
import { ledger } from "./fixtures/ledger.ts";
import { tallies, tallyKind } from "./fixtures/operator.ts";
import { objectWrites, trespasses } from "./fixtures/trespass.ts";

const FILE = fileURLToPath(new URL("./fixtures/freezing.ts", import.meta.url));
const Tally = tallyKind("crashes");
const cluster = await testCluster({ crds: [Tally] });
afterAll(() => cluster.stop());

async function fleet(name, flags) {
  const space = await cluster.namespace();
  const { config } = await cluster.credentialsFor(tallies("crashes", name), { namespaces: [space.name] });
  const replicas = [];
  const start = async () => {
    const proxy = await cluster.proxy({ as: config });
    const args = ["run", FILE, "-n", space.name, "--kubeconfig", proxy.kubeconfig, ...flags];
    const running = setpoint(args, { env: { OPERATOR_NAME: name } });
    onTestFinished(() => void running.child.kill("SIGCONT"));
    await running.next(/"Started"/);
    replicas.push({ ...running, proxy });
    return replicas.at(-1);
  };
  /** The first of these replicas to write to an object from now on. */
  const nextWriter = (...some) => {
    const before = some.map(({ proxy }) => objectWrites(proxy).length);
    return eventually(() => some.find(({ proxy }, at) => objectWrites(proxy).length > before[at]));
  };
  /** Waits until one of the others has taken over or retired the Lease that this replica holds. */
  const deposed = (replica) => {
    const { name: lease, time } = replica.proxy
      .writes({ resource: "leases", where: ({ body }) => body?.spec?.holderIdentity })
      .at(-1);
    const others = replicas.filter((other) => other !== replica);
    return eventually(() =>
      others.some(({ proxy }) =>
        proxy.writes({ name: lease }).some((write) => write.time > time && write.code === 200),
      ),
    );
  };
  const tally = await ledger(space.client, Tally, 24);
  return { start, nextWriter, deposed, tally, proxies: () => replicas.map(({ proxy }) => proxy) };
}

test("under a stream of edits, a frozen and a killed leader write nothing more, and no edit is lost", async () => {
  const { start, nextWriter, deposed, tally, proxies } = await fleet("leaders", [
    "--leader-elect",
    "--lease-duration=4s",
  ]);
  const both = [await start(), await start()];
  const stop = tally.stream();
  const first = await nextWriter(...both);
  const second = both.find((replica) => replica !== first);

  first.child.kill("SIGUSR2");
  await deposed(first);
  await nextWriter(second);
  first.child.kill("SIGCONT");
  await first.next(/Lost the lead/);
  await first.next(/Standing by|Leading/);

  second.child.kill("SIGKILL");
  await nextWriter(first);
  await stop();
  await tally.settled();
  expect(trespasses(proxies())).toEqual([]);
});

test("under a stream of edits, shares leave a frozen and a killed replica, and no edit is lost", async () => {
  const { start, nextWriter, deposed, tally, proxies } = await fleet("shards", [
    "--sharded",
    "--lease-duration=4s",
  ]);
  const stop = tally.stream();
  const [frozen, killed, steady] = [await start(), await start(), await start()];
  for (const replica of [steady, killed, frozen]) await nextWriter(replica);

  frozen.child.kill("SIGUSR2");
  await deposed(frozen);
  await steady.next(/"shares":128/);
  frozen.child.kill("SIGCONT");
  await frozen.next(/Lost its shares/);
  await nextWriter(frozen);

  killed.child.kill("SIGKILL");
  await deposed(killed);
  await stop();
  await tally.settled();
  expect(trespasses(proxies())).toEqual([]);
});

test.each(["--leader-elect", "--sharded"])(
  "with %s, SIGTERM hands over without waiting for the Lease",
  async (mode) => {
    const { start, tally, proxies } = await fleet(`term${mode.slice(1)}`, [mode, "--lease-duration=1h"]);
    const first = await start();
    await start();
    const stop = tally.stream();
    first.child.kill("SIGTERM");
    expect((await first.ended).code).toBe(0);
    await stop();
    for (const name of tally.names) await tally.set(name, -1);
    await tally.settled();
    expect(trespasses(proxies())).toEqual([]);
  },
);
