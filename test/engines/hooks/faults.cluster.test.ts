import { describe, test } from "vitest";
import { ConfigMap, Secret } from "../../../src/kinds/index.ts";
import { eventually, until, untilGone, untilReady } from "../../../src/testing/index.ts";
import { harness } from "./fixtures/harness.ts";
import { configMap, decorator, Herd, rule } from "./fixtures/project.ts";

const start = await harness();
const spec = { childResources: [rule(ConfigMap, "Recreate")] };
const good = () => ({ status: { fine: true }, children: [configMap("x", { a: "1" })] });
const raw = (code, text?, headers?) => (response) => response.writeHead(code, headers).end(text);
const SECRET = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" } };

const BAD = [
  [raw(500, "It broke.\n"), "HookFailed", /answered 500: It broke\.$/],
  [raw(204), "HookFailed", /answered 204/],
  [raw(307, "", { location: "/elsewhere" }), "HookFailed", /answered 307/],
  [(response) => response.destroy(), "HookUnreachable", /cannot be reached/],
  [raw(200, "<html>"), "HookAnswerInvalid", /6 characters that are not JSON/],
  [raw(200, ""), "HookAnswerInvalid", /0 characters/],
  [
    raw(200, `{"status":${"[".repeat(50_000)}${"]".repeat(50_000)}}`),
    "HookAnswerInvalid",
    /nested too deeply/,
  ],
  [raw(200, `{"children":[]${" ".repeat(2 ** 20)}}`), "HookAnswerTooLarge", /maxAnswerMiB/],
  [null, "HookAnswerInvalid", /not a JSON object/],
  [{}, "HookAnswerInvalid", /gave no "children"/],
  [{ error: "oops" }, "HookAnswerInvalid", /error is not supported/],
  [{ status: {}, childern: [] }, "HookAnswerInvalid", /gave no "children"/],
  [{ children: {} }, "HookAnswerInvalid", /answer: children /],
  [
    { children: [{ kind: "ConfigMap", apiVersion: "v1", metadata: {} }] },
    "HookAnswerInvalid",
    /children\[0\]\.metadata\.name/,
  ],
  [{ children: [configMap("../y")] }, "HookAnswerInvalid", /not a legal name/],
  [{ children: [configMap("y"), configMap("y")] }, "HookAnswerInvalid", /twice/],
  [{ children: ["a", "b", "c", "d"].map((name) => configMap(name)) }, "HookAnswerTooLarge", /maxChildren/],
  [{ children: [configMap("y"), SECRET] }, "KindNotDeclared", /Secret "s"/],
  [{ children: [configMap("y", {}, { namespace: "elsewhere" })] }, "NamespaceForbidden", /"elsewhere"/],
  [{ status: { fine: true }, children: [configMap("y", { a: 1 })] }, "ReconcileFailed", /data/],
  [{ status: { fine: true }, children: [configMap("x", { "no good": "1" })] }, "ReconcileFailed", /no good/],
];

describe.concurrent("a hook", () => {
  test.for([0, 1, 2])(
    "that answers nonsense shows in status, deletes nothing and is retried (%i)",
    async (third, context) => {
      const settings = { hooks: { maxAnswerMiB: 1, maxChildren: 3 } };
      const t = await start(context, { spec, settings, hooks: { sync: good } });
      await t.create();
      await t.ready();
      const child = await t.client.get(ConfigMap, "x");
      for (const [round, [answer, reason, message]] of BAD.entries()) {
        if (round % 3 !== third) continue;
        t.hooks.sync = () => answer;
        await t.edit({ round });
        await t.reason(reason, message);
        context.expect((await t.client.get(Herd, "a")).status.fine).toBe(true);
        t.hooks.sync = good;
        await t.ready();
      }
      context.expect([await t.names(ConfigMap), await t.client.get(ConfigMap, "x")]).toEqual([["x"], child]);
      context.expect(t.calls.filter(({ name }) => name !== "sync")).toEqual([]);
    },
  );

  test("that hangs, before or in its answer, times out for that object alone", async (context) => {
    const named = ({ parent }) => ({ children: [configMap(parent.metadata.name)] });
    const t = await start(context, { spec, timeout: "1s", hooks: { sync: named } });
    await t.create();
    await t.ready();
    for (const [round, hang] of [() => {}, (response) => response.write('{"children":[]')].entries()) {
      t.hooks.sync = (request) => (request.parent.metadata.name === "a" ? hang : named(request));
      await t.edit({ round });
      await t.create({}, { name: `b${round}` });
      await t.reason("HookTimedOut", /^The sync hook did not answer within 1 s\.$/);
      await untilReady(t.client, Herd, `b${round}`);
    }
    t.hooks.sync = named;
    await t.ready();
    context.expect(t.writes({ verb: "delete" })).toEqual([]);
  });

  test("may not make or read a kind that only another controller of the file declared", async (context) => {
    const customize = () => ({ relatedResources: [] });
    const t = await start(context, {
      spec,
      settings: { hooks: { controllers: { trim: { reads: ["Secret"] } } } },
      hooks: {
        sync: () => ({ children: [{ ...SECRET, metadata: { name: "mine" } }] }),
        customize,
        trim: () => ({ attachments: [SECRET] }),
        none: customize,
      },
      others: (hookAt) => [
        decorator({
          resources: [rule(Herd)],
          attachments: [rule(Secret)],
          hooks: { sync: hookAt("trim"), customize: hookAt("none") },
        }),
      ],
    });
    await t.create();
    await t.reason("KindNotDeclared", /Secret "mine"/);
    t.hooks.customize = () => ({ relatedResources: [{ apiVersion: "v1", resource: "secrets" }] });
    await t.reason("KindNotDeclared", /The customize hook asked for secrets/);
    await until(t.client, Secret, "s", () => true);
    context.expect(await t.names(Secret)).toEqual(["s"]);
  });

  test("makes children in a declared namespace, and they go with the parent", async (context) => {
    const other = await start.cluster.namespace();
    const sync = () => ({ children: [configMap("x", {}, { namespace: other.name })] });
    const t = await start(context, { spec, settings: { otherNamespaces: [other.name] }, hooks: { sync } });
    await t.create();
    await t.ready();
    await t.again();
    context.expect(Object.keys(t.calls.at(-1).children["ConfigMap.v1"])).toEqual([`${other.name}/x`]);
    await t.client.delete(Herd, "a");
    await untilGone(t.client, Herd, "a");
    context.expect(await other.client.find(ConfigMap, "x")).toBeUndefined();
  });

  test("that never gives the same answer twice is asked ever more slowly", async (context) => {
    const sync = () => ({ children: [configMap("x", { at: crypto.randomUUID() })] });
    const t = await start(context, {
      spec: { childResources: [rule(ConfigMap, "InPlace")] },
      hooks: { sync },
    });
    await t.create();
    await eventually(() => t.running.records.some(({ nextIn }) => nextIn > 150));
    context.expect(t.calls.length).toBeLessThan(20);
  });
});
