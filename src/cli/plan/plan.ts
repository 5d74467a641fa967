import { setMaxListeners } from "node:events";
import { Cache } from "../../cache/cache.ts";
import { nameOf } from "../../cache/store.ts";
import type { Client } from "../../client/api.ts";
import type { Controller } from "../../runtime/controller.ts";
import { EventRecorder } from "../../runtime/events.ts";
import { fallbackKinds } from "../../runtime/fallbacks.ts";
import type { Log } from "../../runtime/log.ts";
import { freshMemory } from "../../runtime/memory.ts";
import { definedKinds, type Operator } from "../../runtime/operator.ts";
import { Pass } from "../../runtime/pass/pass.ts";
import { recordOf, runInTime } from "../../runtime/pass/report.ts";
import { type ReconcileRecord, titleOf, type Write } from "../../runtime/record.ts";
import { soleAuthority } from "../../runtime/replicas/authority.ts";
import { OwnMetrics } from "../../runtime/seeing/own-metrics.ts";
import { Registry } from "../../runtime/seeing/registry.ts";
import { Trails } from "../../runtime/seeing/trails.ts";
import { type Services, type Wiring, wants, wire } from "../../runtime/wiring.ts";
import { type Kind, optional, resourceName } from "../../schema/kind.ts";
import { messageOf } from "../../wire/errors.ts";
import { type CrdPlan, planCrd } from "./crds.ts";
import { throughServedVersions } from "./served-versions.ts";
import { Stage } from "./stage.ts";
import { harmlessClient } from "./staged-client.ts";
import { stagedWiring } from "./staged-wiring.ts";

/** What one reconcile would do. */
export interface ObjectPlan
  extends Pick<ReconcileRecord, "controller" | "object" | "effects" | "result" | "reason" | "message"> {
  /** "unchecked" marks a write that the server could not try, since it needs an earlier one to be real. */
  readonly writes: readonly (Write & { readonly unchecked?: true })[];
  /** A write was refused, and the reconcile carried on. */
  readonly incomplete?: true;
}

export interface Plan {
  readonly operator: string;
  readonly server: string;
  readonly crds: readonly CrdPlan[];
  /** Every object, those with nothing to do too. */
  readonly objects: readonly ObjectPlan[];
}

export interface PlanOptions {
  readonly client: Client;
  readonly scope: readonly string[] | undefined;
  readonly log: Log;
}

/** An operator that is running may change an object under the plan. */
const ATTEMPTS = 3;

class NoEvents extends EventRecorder {
  override record(): void {}
}

/** Reconciles every live object once, with dry runs for writes. */
export async function makePlan(operator: Operator, { client: real, scope, log }: PlanOptions): Promise<Plan> {
  const finished = new AbortController();
  setMaxListeners(0, finished.signal);
  const harmless = harmlessClient(real).derive({ signal: finished.signal });
  // The client's sockets do not keep the process alive.
  const keepAlive = setInterval(() => undefined, 2 ** 30);
  try {
    const kinds = [...definedKinds(operator), ...fallbackKinds(operator)];
    const crds = await Promise.all(kinds.map((kind) => planCrd(harmless, kind)));
    const earlier = kinds.flatMap((kind, at) => (crds[at]?.readAs ? [[kind, crds[at].readAs] as const] : []));
    const client = throughServedVersions(harmless, new Map(earlier));
    const absent = crds.filter((crd) => crd.state === "missing" || isOutOfReach(crd));
    const coming = new Set(absent.map(({ name }) => name));
    const [cache, metrics] = [new Cache(client), new Registry()];
    const services: Services = {
      operator,
      scope,
      home: client.namespace,
      authority: soleAuthority(),
      metrics,
      ownMetrics: new OwnMetrics(metrics, log),
      trails: new Trails(),
      cache,
      events: new NoEvents(operator.name, log),
      log,
      planning: true,
    };
    const wirings = operator.controllers.map((controller) =>
      wire(services, doingWithout(controller, coming)),
    );
    await cache.start(client, finished.signal, (error) =>
      log.warn("A watch failed", { error: messageOf(error) }),
    );
    const objects = await Promise.all(wirings.map((wiring) => planAll(wiring, coming)));
    return { operator: operator.name, server: client.server, crds, objects: objects.flat() };
  } finally {
    finished.abort();
    clearInterval(keepAlive);
  }
}

export function changesAnything({ crds, objects }: Plan): boolean {
  const crdChanges = crds.some(({ state }) => state !== "same" && state !== "unknown");
  return crdChanges || objects.some(({ writes, effects }) => writes.length + effects.length > 0);
}

/** Whether a reconcile stopped short, so that the real one may do more than is shown. */
export function fellShort({ result, incomplete }: ObjectPlan): boolean {
  return result === "failed" || result === "stalled" || result === "superseded" || incomplete === true;
}

export function isIncomplete({ crds, objects }: Plan): boolean {
  return crds.some((crd) => isOutOfReach(crd) || crd.refusal) || objects.some(fellShort);
}

function isOutOfReach({ state, readAs }: CrdPlan): boolean {
  return state === "unserved" && !readAs;
}

/** The controller, with the kinds that the cluster does not serve yet read as empty. */
function doingWithout(controller: Controller, coming: ReadonlySet<string>): Controller {
  const eased = (kind: Kind): Kind => (coming.has(resourceName(kind)) ? optional(kind) : kind);
  const { kind, owns, reads, writes, deletes } = controller;
  return {
    ...controller,
    kind: eased(kind),
    owns: owns.map(eased),
    reads: reads.map(eased),
    writes: writes.map(eased),
    deletes: deletes.map(eased),
  };
}

async function planAll(wiring: Wiring, coming: ReadonlySet<string>): Promise<ObjectPlan[]> {
  const plans: (ObjectPlan | undefined)[] = [];
  const pending = wiring.primary.keys().sort().entries();
  const work = async (): Promise<void> => {
    for (const [at, key] of pending) {
      let attempts = 0;
      do plans[at] = await planOne(wiring, key, new Stage(coming));
      while (plans[at]?.result === "superseded" && ++attempts < ATTEMPTS);
    }
  };
  await Promise.all(Array.from({ length: wiring.controller.concurrency }, work));
  return plans.filter((plan) => plan !== undefined);
}

async function planOne(wiring: Wiring, key: string, stage: Stage): Promise<ObjectPlan | undefined> {
  const live = wiring.primary.get(nameOf(key));
  const permit = wiring.authority.permitFor(key);
  if (!live || !permit || !wants(wiring, live)) return undefined;
  const abort = new AbortController();
  const occasion = { memory: freshMemory(live.metadata.uid), signal: abort.signal, permit, wakes: [] };
  const pass = new Pass(stagedWiring(wiring, stage), live, occasion);
  const conclusion = await runInTime(pass, abort);
  occasion.memory.held?.close();
  wiring.subscriptions.clear(key);
  const { controller, object, writes, effects, result, reason, message } = recordOf(pass, conclusion);
  return {
    controller,
    object,
    writes: writes
      // Applying twice what exists only in the plan looks like a repair of nothing.
      .filter(({ action, diff }) => action !== "repaired" || diff?.length || stage.unchecked.size === 0)
      .map((write) => (stage.unchecked.has(titleOf(write.object)) ? { ...write, unchecked: true } : write)),
    effects,
    result,
    reason,
    message,
    incomplete: conclusion.incomplete || undefined,
  };
}
