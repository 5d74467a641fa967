// One run of a role or playbook for one object.
import { isSecret, type SecretData } from "../../cache/secrets.ts";
import { ReconcileError } from "../../runtime/outcome.ts";
import { milliseconds } from "../../wire/duration.ts";
import { messageOf } from "../../wire/errors.ts";
import { isRecord } from "../../wire/object.ts";
import { oneLine } from "../../wire/text.ts";
import {
  type GatewayAccess,
  type GatewayOptions,
  type GatewayRequest,
  withGateway,
} from "../gateway/index.ts";
import type { Workspace } from "../programs/programs.ts";
import type { ProgramError } from "../programs/run.ts";
import { type Counts, failureOf, readOutput } from "./output.ts";
import { type Family, Ownership } from "./ownership.ts";
import type { Runner } from "./runner.ts";
import type { Play, Variables } from "./watch.ts";

const MAX_LOGGED = 4000;

export interface Performance {
  readonly runner: Runner;
  readonly access: readonly GatewayAccess[];
  readonly play: Play;
  readonly variables: Variables;
}

export interface Success {
  readonly counts?: Counts;
  /** In milliseconds, if the role said when to run next. */
  readonly requeueAfter?: number;
  /** As `Ownership` has it. */
  readonly doomed?: string;
}

/** Its message holds no secret that the run is known to have had. */
export class PlayError extends ReconcileError {
  readonly counts: Counts | undefined;

  constructor(reason: string, message: string, counts?: Counts) {
    super(reason, message);
    this.counts = counts;
  }
}

/** Throws unless every task succeeded. */
export async function perform(work: Workspace, what: Performance, family: Family): Promise<Success> {
  const { runner, access, play, variables } = what;
  const { ctx, parent } = family;
  const ownership = new Ownership(family);
  // The runtime redacts too, but only after a message has been cut to its first line.
  const redactor = runner.redactor([parent.metadata.name, parent.metadata.namespace ?? ""]);
  const hide = ({ kind }: Pick<GatewayRequest, "kind">, body: unknown): void => {
    if (!isSecret(kind) || !isRecord(body)) return;
    for (const each of Array.isArray(body.items) ? body.items : [body])
      redactor.hideSecret(each as SecretData);
  };
  hide(family, parent);
  const options: GatewayOptions = {
    client: ctx.client,
    access,
    amend(request: GatewayRequest): unknown {
      hide(request, request.body);
      return ownership.amend(request);
    },
    observe(request: GatewayRequest, reply: unknown): void {
      hide(request, reply);
      ownership.observe(request, reply);
    },
  };
  const [ended, gateway] = await withGateway(
    options,
    async (open) => [await runner.run(work, play, variables, open.kubeconfig), open] as const,
  );
  const redact = (text: string): string => runner.scrub(gateway.scrub(redactor.text(text)), work);
  const output = readOutput(ended.stdout);
  for (const { task, outcome, detail } of output.results) {
    const said = detail && redact(detail).slice(0, MAX_LOGGED);
    ctx.log.debug("Ran a task", { task: redact(task), outcome, said });
  }
  for (const refusal of gateway.refusals) ctx.log.warn("Refused a task's request", { refusal });
  await ownership.adopt();
  const { counts, lastTask } = output;
  if ("stopped" in ended) throw explained(ended.stopped, lastTask && oneLine(redact(lastTask), 200));
  const { code, stdout, stderr } = ended;
  if (stderr) ctx.log.debug("Ansible said more", { said: redact(stderr).slice(0, MAX_LOGGED) });
  if (code !== 0) throw new PlayError("TaskFailed", failureOf(output, stderr, redact), counts);
  if (stdout.includes("\nskipping: no hosts matched\n") && !counts)
    throw new PlayError("NoHosts", `${play.name} matched no host: give its plays "hosts: localhost".`);
  return { counts, requeueAfter: delayOf(output.requeueAfter), doomed: ownership.doomed };
}

function explained({ reason, message }: ProgramError, task: string | undefined): PlayError {
  const where = task ? ` It was in the task "${task}".` : "";
  const remedy = reason === "TimedOut" ? ' If it needs longer, raise "timeout" in setpoint.yaml.' : "";
  return new PlayError(reason, message + where + remedy);
}

function delayOf(text: string | undefined): number | undefined {
  try {
    return text === undefined ? undefined : milliseconds(text);
  } catch (error) {
    throw new PlayError("TaskFailed", `requeue_after failed: ${messageOf(error)}`);
  }
}
