import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from "@opentelemetry/sdk-trace-base";
import { TerminalError } from "setpoint";
import { ConfigMap, Secret } from "setpoint/kinds";
import { eventually } from "setpoint/testing";
import { expect, onTestFinished, test } from "vitest";
import { rig } from "../runtime/fixtures/rig.ts";

const { start } = rig("tracing");

function sdk() {
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(
    new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
  );
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => {
    trace.disable();
    context.disable();
  });
  return () => exporter.getFinishedSpans();
}

const applying = {
  owns: [ConfigMap],
  reconcile: (_, ctx) =>
    trace.getTracer("author").startActiveSpan("own work", async (span) => {
      await ctx.apply(ConfigMap, { metadata: { name: "c" } });
      span.end();
    }),
};

test("a reconcile is one trace, with the author's spans, and each request carries its own span's context", async () => {
  const spans = sdk();
  const t = await start(applying, { tracing: true });
  await t.create();
  const record = await eventually(() => t.records()[0]);
  const [apply, own, status, root] = spans();
  expect(spans().map(({ name }) => name)).toEqual([
    "patch configmaps",
    "own work",
    "patch things/status",
    "reconcile thing",
  ]);
  const idOf = (span) => span.spanContext().spanId;
  expect([apply, own, status, root].map((span) => span.parentSpanContext?.spanId)).toEqual([
    idOf(own),
    idOf(root),
    idOf(root),
    undefined,
  ]);
  expect(root.attributes).toMatchObject({
    "setpoint.object.name": "a",
    "k8s.namespace.name": t.namespace,
    "setpoint.result": "ready",
  });
  expect(apply).toMatchObject({ kind: SpanKind.CLIENT, attributes: { "http.response.status_code": 201 } });
  expect(t.proxy.writes().map(({ headers }) => headers.traceparent)).toEqual(
    [apply, status].map((span) => `00-${record.traceId}-${idOf(span)}-01`),
  );
});

test("a failure marks its span, and no span holds a Secret's value", async () => {
  const spans = sdk();
  const t = await start(
    {
      reads: [Secret],
      permissions: [{ kind: ConfigMap, verbs: ["get"] }],
      async reconcile(_, ctx) {
        const secret = await ctx.get(Secret, "s");
        if (!secret) return ctx.waiting("Absent");
        await ctx.client.find(ConfigMap, atob(secret.data.key));
        throw new TerminalError("Refused", `no such password: ${atob(secret.data.key)}`);
      },
    },
    { tracing: true },
  );
  await t.client.create(Secret, { metadata: { name: "s" }, stringData: { key: "hunter2hunter2" } });
  await t.create();
  const failed = await eventually(() =>
    spans().find(({ attributes }) => attributes["setpoint.result"] === "stalled"),
  );
  expect(failed.status).toEqual({ code: SpanStatusCode.ERROR, message: "no such password: [redacted]" });
  const text = JSON.stringify(
    spans().map(({ name, attributes, status, events }) => [name, attributes, status, events]),
  );
  expect(text).toContain("configmaps/[redacted]");
  expect(text).not.toContain("hunter2");
});

test("when it is off, there is no span and no header, even with an SDK", async () => {
  const spans = sdk();
  const t = await start(applying);
  await t.create();
  await t.ready();
  expect(spans().map(({ name }) => name)).toEqual(["own work"]);
  expect(t.proxy.requests().filter(({ headers }) => headers.traceparent)).toEqual([]);
});

test("with no SDK, it says so once and the operator works", async () => {
  const t = await start(applying, { tracing: true });
  await t.create();
  await t.ready();
  await t.touch();
  expect(t.running().logs.filter(({ message }) => message.includes("no OpenTelemetry SDK"))).toHaveLength(1);
});
