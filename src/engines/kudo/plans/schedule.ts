// Which plan an instance needs next. Pure.
import { digest } from "../../../wire/names.ts";
import { type Cause, type Ending, type Run, withEnding } from "./run.ts";

export const DEPLOY = "deploy";
export const CLEANUP = "cleanup";
/** The plans that only bring an instance in line, so a newer one may take over, and a Job need not run twice. */
export const CONVERGING = [DEPLOY, "update", "upgrade"];
/** Stands among the parameters for the text of the default plan, so that an edit to it reaches instances. */
const TEXT = "(text)";
/** No value has this hash. */
const UNSETTLED = "";
/** No request has this token. */
const WITHDRAWN = "withdrawn";

/** What the package and the instance ask for now. */
export interface Wanted {
  readonly version: string;
  /** In the package's order: the hash of each plan's text, and the parameters that it uses. */
  readonly plans: ReadonlyMap<string, { readonly hash: string; readonly uses: readonly string[] }>;
  readonly parameters: readonly { readonly name: string; readonly hash: string; readonly trigger?: string }[];
  readonly request?: { readonly plan: string; readonly token: string };
  readonly deleting: boolean;
}

export interface Failure {
  readonly plan: string;
  readonly ending: Ending;
  /** The request that it answered. It counts only while that stands. */
  readonly request?: string;
}

/** What has been run. It is stored: see docs/kudo.md. */
export interface Schedule<Work> {
  /** The version whose installation or upgrade was started last. */
  readonly version?: string;
  /** Set until that has completed, with the hash of what it was last tried with. */
  readonly owed?: { readonly cause: "install" | "upgrade"; readonly tried: string };
  /** The hash of each parameter when its plan last started. */
  readonly settled?: Readonly<Record<string, string>>;
  /** The token of the request that was started last. */
  readonly request?: string;
  /** The hash of all that was wanted when a plan failed. Nothing starts until that changes. */
  readonly halted?: string;
  readonly failures?: readonly Failure[];
  /** The run that started last. */
  readonly run?: Run<Work>;
}

export interface Due {
  readonly plan: string;
  readonly cause: Cause;
}

function hashOf(value: unknown): string {
  return digest(JSON.stringify(value), 16);
}

function wholeHash({ version, plans, parameters, request, deleting }: Wanted): string {
  return hashOf([version, [...plans], parameters, request, deleting]);
}

function inputHash({ version, plans, parameters }: Wanted, plan: string): string {
  const { hash, uses } = plans.get(plan) ?? {};
  return hashOf([version, hash, parameters.filter(({ name }) => uses?.includes(name))]);
}

function firstPlan({ plans }: Wanted, ...names: readonly string[]): string {
  return names.find((name) => plans.has(name)) ?? DEPLOY;
}

function planFor(wanted: Wanted, cause: "install" | "upgrade"): string {
  return cause === "install" ? DEPLOY : firstPlan(wanted, "upgrade", "update");
}

function inputsOf(wanted: Wanted): { name: string; hash: string; trigger: string }[] {
  const usual = firstPlan(wanted, "update");
  const text = { name: TEXT, hash: wanted.plans.get(usual)?.hash ?? "", trigger: usual };
  return [...wanted.parameters.map((each) => ({ ...each, trigger: each.trigger ?? usual })), text];
}

/** The hash that a parameter had when its plan last started. One that an upgrade brings has none. */
export function settledOf({ settled = {} }: Schedule<unknown>, name: string): string | undefined {
  return Object.hasOwn(settled, name) ? settled[name] : undefined;
}

export function runningOf<Work>({ run }: Schedule<Work>): Run<Work> | undefined {
  return run?.ending ? undefined : run;
}

/** The plans that wait to run, in their order. */
function queueOf(schedule: Schedule<unknown>, wanted: Wanted): Due[] {
  const { version, owed, run } = schedule;
  if (schedule.halted === wholeHash(wanted)) return [];
  if (wanted.deleting) {
    const settled = run?.plan === CLEANUP && run.ending?.state !== "FATAL_ERROR";
    return wanted.plans.has(CLEANUP) && !settled ? [{ plan: CLEANUP, cause: "deletion" }] : [];
  }
  const { request } = wanted;
  const requests: Due[] =
    request && request.token !== schedule.request ? [{ plan: request.plan, cause: "request" }] : [];
  if (owed || version !== wanted.version) {
    const cause = owed?.cause ?? (version === undefined ? "install" : "upgrade");
    const plan = planFor(wanted, cause);
    if (owed?.tried !== inputHash(wanted, plan)) return [{ plan, cause }];
    // A failed upgrade may call for a restore, but a failed installation has nothing to act on.
    return requests.filter((due) => cause === "upgrade" || due.plan === plan);
  }
  const triggered = inputsOf(wanted)
    .filter(({ name, hash }) => (settledOf(schedule, name) ?? hash) !== hash)
    .map(({ trigger }) => trigger);
  const plans = [...new Set([...CONVERGING, ...wanted.plans.keys()])].filter((plan) =>
    triggered.includes(plan),
  );
  return [...plans.map((plan): Due => ({ plan, cause: "parameter" })), ...requests];
}

function displaces({ plan, cause }: Due, running: string): boolean {
  if (cause === "request") return false;
  if (cause === "parameter") return plan === running;
  return cause === "deletion" || CONVERGING.includes(running);
}

/** The plan to start now, in place of any that is running. */
export function dueOf(schedule: Schedule<unknown>, wanted: Wanted): Due | undefined {
  const running = runningOf(schedule);
  return queueOf(schedule, wanted).find((due) => !running || displaces(due, running.plan));
}

/** Notes what needs no plan: a request that was withdrawn, and a parameter that is new. */
export function noted<Work>(schedule: Schedule<Work>, wanted: Wanted): Schedule<Work> {
  if (!schedule.run) return schedule;
  const halted = schedule.halted === wholeHash(wanted) ? schedule.halted : undefined;
  return {
    ...schedule,
    request: wanted.request && schedule.request,
    settled: Object.fromEntries(
      inputsOf(wanted).map(({ name, hash }) => [name, settledOf(schedule, name) ?? hash]),
    ),
    halted,
    failures: schedule.failures?.filter(
      (failure) =>
        wanted.plans.has(failure.plan) &&
        (halted !== undefined || failure.request === undefined || failure.request === wanted.request?.token),
    ),
  };
}

export function started<Work>(schedule: Schedule<Work>, wanted: Wanted, run: Run<Work>): Schedule<Work> {
  const { plan, cause } = run;
  const versioned = cause === "install" || cause === "upgrade";
  const running = runningOf(schedule);
  const interrupted = running?.cause === "parameter" ? running.plan : undefined;
  const settled = inputsOf(wanted).map(({ name, hash, trigger }) => {
    const before = settledOf(schedule, name) ?? hash;
    const covered =
      trigger === plan ||
      (versioned && name === TEXT) ||
      (cause === "install" && CONVERGING.includes(trigger));
    if (trigger !== plan && trigger === interrupted) return [name, UNSETTLED];
    if (covered || before === hash) return [name, hash];
    // This run spreads the new value, so the parameter's own plan must follow even if the edit is undone.
    return [name, wanted.plans.get(plan)?.uses.includes(name) ? UNSETTLED : before];
  });
  return {
    version: versioned ? wanted.version : schedule.version,
    owed: versioned ? { cause, tried: inputHash(wanted, plan) } : schedule.owed,
    settled: Object.fromEntries(settled),
    request: cause === "request" ? wanted.request?.token : schedule.request,
    failures: versioned ? [] : schedule.failures,
    run,
  };
}

export function ended<Work>(schedule: Schedule<Work>, wanted: Wanted, ending: Ending): Schedule<Work> {
  const run = runningOf(schedule);
  if (!run) return schedule;
  const { owed, failures = [] } = schedule;
  const { plan, cause } = run;
  const next = { ...schedule, run: withEnding(run, ending) };
  if (ending.state === "COMPLETE") {
    const paid = owed && (cause === owed.cause || plan === planFor(wanted, owed.cause));
    return {
      ...next,
      owed: paid ? undefined : owed,
      failures: failures.filter((each) => each.plan !== plan),
    };
  }
  const halted = ending.state === "FATAL_ERROR" ? wholeHash(wanted) : undefined;
  const request = cause === "request" ? (schedule.request ?? WITHDRAWN) : undefined;
  // A request that fails must not hide that the same plan is still owed to an edit.
  const others = failures.filter((each) => each.plan !== plan || (request && !each.request));
  return noted({ ...next, halted, failures: [...others, { plan, ending, request }] }, wanted);
}
