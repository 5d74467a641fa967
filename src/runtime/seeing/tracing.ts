import type { Context, Span, Tracer } from "@opentelemetry/api";
import type { Attempt, Call, Client } from "../../client/api.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Logger } from "../log.ts";
import { type ObjectName, type ReconcileRecord, titleOf } from "../record.ts";

type Api = typeof import("@opentelemetry/api");

/** The span of one reconcile. */
export interface ReconcileTrace {
  /** Absent if no SDK is recording. */
  readonly traceId: string | undefined;
  /** The client, with a span and a `traceparent` header for each request. `clean` redacts. */
  follow(client: Client, clean: (text: string) => string): Client;
  /** Makes the span the parent of those that the author's libraries start. */
  within<T>(work: () => T): T;
  end(record?: ReconcileRecord): void;
}

/** Starts the span of a reconcile. */
export type Tracing = (controller: string, object: ObjectName) => ReconcileTrace;

/** Loads OpenTelemetry's API. Spans go to whichever SDK the program has registered. */
export async function loadTracing(log: Logger): Promise<Tracing> {
  const api = await import("@opentelemetry/api").catch((cause: unknown) => {
    throw new SetpointError(
      'Tracing needs OpenTelemetry: run "npm install @opentelemetry/api", and register an SDK.',
      { cause },
    );
  });
  const tracer = api.trace.getTracer("setpoint");
  let warned = false;
  return (controller, object) => {
    const trace = traceOf(api, tracer, controller, object);
    if (!trace.traceId && !warned) {
      warned = true;
      log.warn("Tracing is on, but no OpenTelemetry SDK is registered, so spans go nowhere");
    }
    return trace;
  };
}

function traceOf(
  api: Api,
  tracer: Tracer,
  controller: string,
  { kind, namespace, name }: ObjectName,
): ReconcileTrace {
  const attributes = {
    "setpoint.controller": controller,
    "setpoint.object.kind": kind,
    "setpoint.object.name": name,
    "k8s.namespace.name": namespace,
  };
  const span = tracer.startSpan(`reconcile ${controller}`, { attributes }, api.ROOT_CONTEXT);
  const context = api.trace.setSpan(api.ROOT_CONTEXT, span);
  return {
    traceId: api.isSpanContextValid(span.spanContext()) ? span.spanContext().traceId : undefined,
    follow: (client, clean) => followed({ api, tracer, context }, client, clean),
    within: (work) => api.context.with(context, work),
    end(record): void {
      span.setAttributes({
        "setpoint.result": record?.result,
        "setpoint.reason": record?.reason,
        "setpoint.causes": record?.causes.map(({ type, object }) =>
          object ? `${titleOf(object)} ${type}` : type,
        ),
      });
      // The exception itself is left out, since only the record's text has been redacted.
      if (!record || record.result === "failed" || record.result === "stalled") {
        span.setStatus({ code: api.SpanStatusCode.ERROR, message: record?.message });
      }
      span.end();
    },
  };
}

function followed(
  { api, tracer, context }: { readonly api: Api; readonly tracer: Tracer; readonly context: Context },
  client: Client,
  clean: (text: string) => string,
): Client {
  const open = new WeakMap<Call, Span>();
  const start = ({ method, path, verb, kind, subresource }: Call, startTime?: number): Span => {
    const name = kind ? `${verb} ${kind.plural}${subresource ? `/${subresource}` : ""}` : method;
    const attributes = { "http.request.method": method, "url.path": clean(path.split("?", 1)[0] ?? "") };
    // Inside a span of the author's own, the request belongs to that.
    const active = api.context.active();
    const inside = api.trace.getSpanContext(active)?.traceId === api.trace.getSpanContext(context)?.traceId;
    return tracer.startSpan(
      name,
      { kind: api.SpanKind.CLIENT, attributes, startTime },
      inside ? active : context,
    );
  };
  const hooks = {
    headersFor(call: Call): Record<string, string> | undefined {
      const span = start(call);
      open.set(call, span);
      const ids = span.spanContext();
      // The API server reads W3C's header, whichever propagator the program chose.
      return api.isSpanContextValid(ids)
        ? { traceparent: `00-${ids.traceId}-${ids.spanId}-0${ids.traceFlags & 1}` }
        : undefined;
    },
    afterAttempt(call: Call, { code, milliseconds }: Attempt): void {
      // An attempt that could not connect asked for no headers.
      const span = open.get(call) ?? start(call, Date.now() - milliseconds);
      open.delete(call);
      span.setAttributes({ "http.response.status_code": code });
      if (code === undefined || code >= 400) {
        span
          .setAttribute("error.type", String(code ?? "connection"))
          .setStatus({ code: api.SpanStatusCode.ERROR });
      }
      span.end();
    },
  };
  return client.derive(hooks);
}
