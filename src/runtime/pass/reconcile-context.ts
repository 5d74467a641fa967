import type { Client } from "../../client/api.ts";
import type { Kind } from "../../schema/kind.ts";
import { type Duration, milliseconds } from "../../wire/duration.ts";
import { isDnsLabel, isDnsSubdomain } from "../../wire/names.ts";
import type { Stored } from "../../wire/object.ts";
import type { Children } from "../children/children.ts";
import { marked } from "../children/family.ts";
import { patch } from "../children/patch.ts";
import type { ChildOptions, Context, Reference, RemovalOptions, Waiting } from "../context.ts";
import { Held } from "../held.ts";
import { ReconcileError, SupersededError } from "../outcome.ts";
import { authorsClient } from "../seeing/client-calls.ts";
import { legalReason } from "../status/conditions.ts";
import type { StatusDraft } from "../status/draft.ts";
import type { Primary } from "../status/primary.ts";
import type { Calls } from "./calls.ts";
import { effect } from "./effect.ts";
import type { Pass } from "./pass.ts";
import { get, list } from "./reads.ts";

/** What the reconcile has asked for, apart from objects and status. */
export interface Requests {
  waiting?: Waiting;
  requeueAt?: number;
  background?: boolean;
  /** A `persist` found the object changed, even if the reconcile caught the error. */
  superseded?: boolean;
}

export interface Parts {
  readonly pass: Pass;
  readonly calls: Calls;
  readonly children: Children;
  readonly primary: Primary;
  readonly draft: StatusDraft;
  readonly requests: Requests;
}

/** The `ctx` of one reconcile. Its members are closures, so that authors can destructure it. */
export function contextOf({ pass, calls, children, primary, draft, requests }: Parts): Context {
  const { events, ownMetrics } = pass.wiring;
  const confined = authorsClient(pass);
  const context = {
    labels: pass.labels,
    signal: pass.signal,
    log: pass.log,
    client: confined,

    get: (kind: Kind, name: string, options?: { namespace?: string }) =>
      calls.follow("get", "reads", () => get(pass, kind, name, options?.namespace)),
    list: (kind: Kind, options?: Parameters<typeof list>[2]) =>
      calls.follow("list", "reads", () => list(pass, kind, options)),
    serves: (kind: Kind) => pass.view(kind, "owns", "reads", "writes", "deletes").isServed,
    children: (kind: Kind) => calls.follow("children", "reads", () => children.list(kind)),

    apply: (kind: Kind, object: object, options?: ChildOptions) =>
      calls.follow("apply", "writes", () => children.ensure("applied", kind, object, options)),
    create: (kind: Kind, object: object, options?: ChildOptions) =>
      calls.follow("create", "writes", () => children.ensure("created", kind, object, options)),
    childMarks: () => {
      const { labels, annotations } = marked(pass, {}, "retained");
      return { labels, annotations };
    },
    keep: (kind: Kind, child: Reference) => children.keep(kind, child),
    delete: (kind: Kind, object: Reference, options?: RemovalOptions) =>
      calls.follow("delete", "writes", () => children.delete(kind, object, options)),
    patch: (kind: Kind, fields: object) => calls.follow("patch", "writes", () => patch(pass, kind, fields)),
    effect: (description: string, act: (signal: AbortSignal) => unknown) =>
      calls.follow("effect", "acts", () => effect(pass, description, act)),
    hold: (key: string, make: () => object) => {
      pass.demandActive();
      return (pass.memory.held ??= new Held(pass.wiring.log)).get(key, make);
    },

    status: (fields: object) => draft.setFields(fields),
    condition: (...change: Parameters<Context["condition"]>) => draft.setCondition(...change),
    persist: () =>
      calls.follow("persist", "writes", async () => {
        draft.demandWritable();
        try {
          await primary.persist(draft.take());
        } catch (error) {
          if (error instanceof SupersededError) requests.superseded = true;
          throw error;
        }
      }),
    waiting: (reason: string, message?: string) => {
      requests.waiting = { reason, message: message ?? (legalReason(reason) === reason ? "" : reason) };
      return requests.waiting;
    },
    requeueAfter: (delay: Duration, options?: { background?: boolean }) => {
      const at = performance.now() + milliseconds(delay);
      if (at >= (requests.requeueAt ?? Infinity)) return;
      requests.requeueAt = at;
      requests.background = options?.background;
    },
    event: (
      reason: string,
      message: string,
      type: "Normal" | "Warning" = "Normal",
      { about = pass.parent }: { about?: Stored } = {},
    ) => {
      pass.demandActive();
      const { namespace } = about.metadata;
      if (namespace) pass.tenancy.resolve({ kind: "Event", namespaced: true }, namespace);
      events.record(pass.lastingClient, about, {
        type,
        reason: pass.redact(reason),
        message: pass.redact(message),
      });
    },
    metric: ownMetrics.measure(
      (text) => pass.redact(text),
      () => {
        // Once the reconcile has ended, its object's series may already have been released.
        pass.demandActive();
        return pass.memory;
      },
    ),
    reveal: (value: string) => {
      pass.redactor.reveal(value);
      return value;
    },
    as: (name: string, options?: { namespace?: string }) =>
      impersonating(pass, confined, name, options?.namespace),
  } satisfies Record<keyof Context, unknown>;
  // The public type says which kinds each call takes; at run time `pass.view` checks the same.
  return context as unknown as Context;
}

function impersonating(pass: Pass, client: Client, name: string, given: string | undefined): Client {
  const { impersonates } = pass.wiring.controller;
  if (impersonates !== true && !(impersonates && impersonates.includes(name))) {
    const message = `ctx.as cannot act as "${name}": add it to this controller's 'impersonates'.`;
    throw new ReconcileError("ImpersonationNotDeclared", message);
  }
  const namespace = pass.tenancy.resolve({ kind: "ServiceAccount", namespaced: true }, given);
  if (!isDnsSubdomain(name) || !isDnsLabel(namespace)) {
    throw new ReconcileError("InvalidServiceAccount", `"${namespace}/${name}" cannot name a ServiceAccount.`);
  }
  return client.derive({ namespace, impersonate: { user: `system:serviceaccount:${namespace}:${name}` } });
}
