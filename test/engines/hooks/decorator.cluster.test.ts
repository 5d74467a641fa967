import { describe, test } from "vitest";
import { ConfigMap, Secret, Service } from "../../../src/kinds/index.ts";
import { eventually, until, untilGone } from "../../../src/testing/index.ts";
import { harness } from "./fixtures/harness.ts";
import { configMap, decorator, Herd, rule } from "./fixtures/project.ts";

const start = await harness();
const attachments = [rule(ConfigMap, "InPlace")];
const FAILURE = "hooks.setpoint.dev/trim";

describe.concurrent("a decorator", () => {
  test.for(["v1", "v2"])(
    "%s marks the objects of each kind that its selectors match",
    async (version, context) => {
      const { expect } = context;
      const resources = [
        { ...rule(Secret), labelSelector: { matchLabels: { trim: "yes" } } },
        { ...rule(Herd), annotationSelector: { matchAnnotations: { trim: "yes, please" } } },
      ];
      const sync = ({ object: { metadata } }) => ({
        labels: { seen: "yes", old: null },
        annotations: { by: "the hook" },
        attachments: [configMap(`for-${metadata.name}`)],
      });
      const t = await start(context, { spec: { resources, attachments }, version, hooks: { sync } });
      await t.client.create(Secret, { metadata: { name: "plain" } });
      await t.create({}, { name: "plain" });
      await t.client.create(Secret, { metadata: { name: "s", labels: { trim: "yes", old: "1" } } });
      await t.create({}, { annotations: { trim: "yes, please" } });
      const secret = await until(
        t.client,
        Secret,
        "s",
        ({ metadata }) => metadata.annotations?.by === "the hook",
      );
      expect(secret.metadata.labels).toEqual({ trim: "yes", seen: "yes" });
      await until(t.client, Herd, "a", ({ metadata }) => metadata.labels?.seen === "yes");
      await t.again();
      expect(await t.names(ConfigMap)).toEqual(["for-a", "for-s"]);
      const call = t.calls.findLast(({ object }) => object.kind === "Herd");
      expect(Object.keys(call)).toEqual([
        "name",
        "controller",
        "object",
        "attachments",
        "related",
        "finalizing",
      ]);
      expect(Object.keys(call.attachments["ConfigMap.v1"])).toEqual([
        version === "v2" ? `${t.namespace}/for-a` : "for-a",
      ]);
      expect((await t.client.get(Herd, "a")).status).toBeUndefined();
      t.proxy.clearLog();
      await t.again();
      expect(t.proxy.writes()).toEqual([]);
    },
  );

  test("replaces the status if it gives one, and leaves it if it gives null", async (context) => {
    const t = await start(context, {
      spec: { resources: [rule(Herd)] },
      hooks: { sync: () => ({ status: null }) },
    });
    await t.create();
    await t.client.patch(Herd, "a", { status: { theirs: 1 } }, { subresource: "status" });
    await t.again();
    context.expect((await t.client.get(Herd, "a")).status).toEqual({ theirs: 1 });
    t.hooks.sync = () => ({ status: { ours: 2 } });
    await t.again();
    const { status } = await until(t.client, Herd, "a", (herd) => herd.status.ours === 2);
    context.expect(status).toEqual({ ours: 2 });
  });

  test("shows a failure in a condition of its own until it mends, and deletes nothing", async (context) => {
    const { expect } = context;
    const sync = () => ({ attachments: [configMap("x")] });
    const t = await start(context, { spec: { resources: [rule(Service)], attachments }, hooks: { sync } });
    await t.client.create(Service, { metadata: { name: "s" }, spec: { clusterIP: "None" } });
    await until(t.client, ConfigMap, "x", () => true);
    t.hooks.sync = () => "nonsense";
    await t.again(Service, "s");
    const { status } = await until(
      t.client,
      Service,
      "s",
      (service) => service.status.conditions?.length > 0,
    );
    expect(status.conditions).toMatchObject([
      { type: FAILURE, status: "False", reason: "HookAnswerInvalid" },
    ]);
    t.hooks.sync = sync;
    await until(t.client, Service, "s", (service) => !service.status.conditions?.length);
    expect(t.writes({ verb: "delete" })).toEqual([]);
  });

  test("is finalized when its object leaves the selector, and when it is deleted", async (context) => {
    const resources = [{ ...rule(Herd), labelSelector: { matchLabels: { trim: "yes" } } }];
    const hooks = {
      sync: () => ({ annotations: { by: "the hook" }, attachments: [configMap("x")] }),
      finalize: (request) => ({
        annotations: { by: null },
        attachments: [],
        finalized: Object.keys(request.attachments["ConfigMap.v1"]).length === 0,
      }),
    };
    const t = await start(context, { spec: { resources, attachments }, hooks });
    const label = (trim) => t.client.patch(Herd, "a", { metadata: { labels: { trim } } });
    const decorated = () =>
      until(t.client, Herd, "a", ({ metadata }) => metadata.annotations?.by === "the hook");
    await t.create({}, { labels: { trim: "yes" } });
    context
      .expect((await decorated()).metadata.finalizers)
      .toEqual(["metacontroller.io/decoratorcontroller-trim"]);
    await label(null);
    const { metadata } = await until(t.client, Herd, "a", (herd) => !herd.metadata.finalizers);
    context.expect([metadata.annotations, await t.names(ConfigMap)]).toEqual([undefined, []]);
    await label("yes");
    await decorated();
    await t.client.delete(Herd, "a");
    await untilGone(t.client, Herd, "a");
    context.expect(await t.names(ConfigMap)).toEqual([]);
  });

  test("and a composite of one object neither see nor delete each other's children", async (context) => {
    const t = await start(context, {
      spec: { childResources: attachments },
      hooks: {
        sync: () => ({ children: [configMap("child")] }),
        trim: () => ({ attachments: [configMap("attached")] }),
      },
      others: (hookAt) => [
        decorator({ resources: [rule(Herd)], attachments, hooks: { sync: hookAt("trim") } }),
      ],
    });
    await t.create();
    await eventually(async () => (await t.names(ConfigMap)).length === 2);
    await t.again();
    const seen = t.calls.flatMap(({ name, children, attachments: attached }) =>
      Object.keys((children ?? attached)["ConfigMap.v1"]).map((key) => `${name} ${key}`),
    );
    context.expect(new Set(seen)).toEqual(new Set(["sync child", "trim attached"]));
    context.expect(t.writes({ verb: "delete" })).toEqual([]);
  });
});
