// Tells each object's author, and the Prometheus's, what was refused or adjusted.
import type { z } from "setpoint";
import { isApiError } from "setpoint/client";
import type { Problem } from "../config/translate.ts";
import type { monitorStatusFields, Selecting } from "../kinds/selection.ts";
import { type MonitorContext } from "./access.ts";
import { bindingOf, bindingsPatch, rebound, type Server } from "./bindings.ts";
import type { Gathered, Judged } from "./gather.ts";

/** A fragment that the server's own promtool refused. */
export interface Rejection {
  readonly id: string;
  readonly message: string;
}

type Summary = z.output<z.ZodObject<typeof monitorStatusFields>>;
type Ctx = MonitorContext & { status(fields: Summary): void };

/** What an object was last told. */
interface Told {
  readonly uid: string;
  readonly problem: Problem;
  readonly at: number;
}

const REJECTED = "RejectedByPrometheus";
const LISTED = 50;
/** Events expire after an hour. */
const REMIND_MS = 30 * 60_000;
/** Objects told in one reconcile, so that a flood of bad ones does not hold up the next change. */
const AT_ONCE = 50;

/** `rejected` is `undefined` until a server has judged these very fragments. */
export async function reportVerdicts(
  { metadata: server }: Selecting,
  { verdicts }: Gathered,
  rejected: readonly Rejection[] | undefined,
  ctx: Ctx,
): Promise<void> {
  const told = ctx.hold("told", () => new Map<string, Told>());
  const statusless = ctx.hold("statusless", () => new Map<string, number>());
  const rejections = rejected && new Map(rejected.map(({ id, message }) => [id, message]));
  const findings = verdicts.map((each) => ({
    each,
    problem: problemOf(each, server, rejections, told.get(each.id)),
  }));
  summarise(findings, ctx);

  const ids = new Set(verdicts.map(({ id }) => id));
  for (const id of told.keys()) if (!ids.has(id)) told.delete(id);
  const writes: Promise<void>[] = [];
  const now = Date.now();
  for (const { each, problem } of findings) {
    const last = told.get(each.id)?.uid === each.object.metadata.uid ? told.get(each.id) : undefined;
    const isNews = problem
      ? last?.problem.message !== problem.message || now - last.at >= REMIND_MS
      : last !== undefined;
    const hasStatus = now - (statusless.get(each.kind.kind) ?? 0) >= REMIND_MS;
    const bindings = hasStatus ? rebound(each.object, server, problem, new Date(now)) : undefined;
    if (!isNews && !bindings) continue;
    if (writes.length === AT_ONCE) {
      ctx.requeueAfter("1s");
      break;
    }
    if (isNews) announce(each, server, problem, ctx);
    if (!problem) told.delete(each.id);
    else if (isNews) told.set(each.id, { uid: each.object.metadata.uid, problem, at: now });
    writes.push(
      bindings ? writeStatus(each, bindingsPatch(each.object, bindings), statusless, ctx) : Promise.resolve(),
    );
  }
  if (told.size > 0) ctx.requeueAfter(REMIND_MS);
  await Promise.all(writes);
}

function problemOf(
  { id, object, problem }: Judged,
  server: Server,
  rejections: ReadonlyMap<string, string> | undefined,
  last: Told | undefined,
): Problem | undefined {
  if (problem?.refused) return problem;
  // While no server has spoken, as during a restart, its last word stands.
  const stored = bindingOf(object, server)?.conditions?.[0];
  const earlier = last?.uid === object.metadata.uid ? last.problem : stored;
  const message = rejections
    ? rejections.get(id)
    : earlier?.reason === REJECTED
      ? earlier.message
      : undefined;
  return message === undefined
    ? problem
    : { refused: true, reason: REJECTED, message: message.slice(0, 700).toWellFormed() };
}

function summarise(findings: readonly { each: Judged; problem: Problem | undefined }[], ctx: Ctx): void {
  const problems = findings.flatMap(({ each, problem }) =>
    problem ? [{ object: each.id, ...problem }] : [],
  );
  const refused = problems.filter((each) => each.refused);
  const selected = findings.length;
  ctx.status({
    monitors: { selected, accepted: selected - refused.length, refused: refused.length },
    problems: [...refused, ...problems.filter((each) => !each.refused)].slice(0, LISTED),
  });
  const [first] = refused;
  ctx.condition(
    "MonitorsAccepted",
    first
      ? {
          status: false,
          reason: "SomeRefused",
          message: `${refused.length} of ${selected} are left out. ${first.object}: ${first.message}`,
        }
      : { status: true, reason: "AllAccepted" },
  );
}

function announce(
  { object: about }: Judged,
  { namespace, name }: Server,
  problem: Problem | undefined,
  ctx: Ctx,
): void {
  const server = `Prometheus ${namespace}/${name}`;
  if (problem)
    ctx.event(
      problem.reason,
      `${server} ${problem.refused ? "leaves it out" : "loads it"}: ${problem.message}`,
      "Warning",
      { about },
    );
  else ctx.event("Accepted", `${server} accepts it.`, "Normal", { about });
}

/** It never fails the reconcile: a tenant's own admission policy may refuse the write. */
async function writeStatus(
  { id, kind, object }: Judged,
  patch: object,
  statusless: Map<string, number>,
  ctx: Ctx,
): Promise<void> {
  const { name, namespace } = object.metadata;
  try {
    await ctx.client.patch(kind, name, patch, { namespace, subresource: "status" });
  } catch (error) {
    ctx.signal.throwIfAborted();
    // The change will bring another reconcile.
    if (isApiError(error, 409)) return;
    // Upstream's CRDs have no status, or one that takes only upstream's group.
    const isForeign = isApiError(error, 422)
      ? /status\.bindings\[\d+\]\.group/.test(error.message)
      : isApiError(error, 404) && (await ctx.client.find(kind, name, { namespace }));
    if (isForeign) statusless.set(kind.kind, Date.now());
    else if (!isApiError(error, 404)) {
      ctx.log.warn("Could not write a monitor's status", { object: id, error: String(error) });
      ctx.requeueAfter("1m");
    }
  }
}
