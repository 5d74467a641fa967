// Faults that strike one of the operator's writes.
import { ignore } from "../../crds.ts";
import type { RuleMatch } from "../../proxy/rules.ts";
import { describeWrite, type Write } from "../trial/recording.ts";
import type { Passing } from "../trial/traffic.ts";
import type { Fault, Scene } from "../trial/trial.ts";

/** The nth such write of a step. Without a title, any object of the kind counts. */
export interface Target extends Pick<Write, "verb" | "kind" | "subresource"> {
  readonly title?: string;
  readonly nth: number;
}

const TOUCH = "verify.setpoint.dev/touched";

function at(
  moment: "before" | "after",
  target: Target,
  strike: (scene: Scene, write: Passing, what: string) => unknown,
): Fault {
  return {
    async during(scene, act): Promise<void> {
      const { traffic } = scene.run;
      let [landed, struck] = [0, false];
      const isMeant = ({ step, verb, kind, subresource, title }: Passing): boolean =>
        step === scene.step &&
        verb === target.verb &&
        kind === target.kind &&
        subresource === target.subresource &&
        (target.title ?? title) === title;
      const once = (write: Passing): unknown => {
        if (struck) return undefined;
        struck = true;
        return strike(
          scene,
          write,
          `${target.nth > 1 ? `${ordinal(target.nth)} ` : ""}${describeWrite(write)}`,
        );
      };
      traffic.beforeWrite = (write) =>
        moment === "before" && isMeant(write) && landed === target.nth - 1 && once(write);
      traffic.afterWrite = (write) =>
        isMeant(write) && ++landed === target.nth && moment === "after" && once(write);
      await act();
    },
  };
}

function ordinal(count: number): string {
  return ["second", "third", "fourth"][count - 2] ?? `${count}.`;
}

function only({ request }: Passing): RuleMatch {
  return { where: (each) => each === request };
}

export function crashAfter(target: Target): Fault {
  return at("after", target, async (scene, write, what) => {
    const { run } = scene;
    scene.fire(`the operator crashes just after its ${what}, and is started again`);
    run.proxy.loseReply(only(write));
    const killed = run.kill();
    run.meanwhile(killed.then(() => run.start()));
    await killed.catch(() => {});
  });
}

export function loseReplyTo(target: Target): Fault {
  return at("after", target, (scene, write, what) => {
    scene.fire(`the operator's ${what} lands, and the reply is lost`);
    scene.run.proxy.loseReply(only(write));
  });
}

export function refuse(target: Target, code: 409 | 429 | 500): Fault {
  return at("before", target, async (scene, write, what) => {
    if (code === 409 && !(await touch(scene, write))) return;
    scene.fire(
      `the operator's ${what} is refused with ${code}${code === 409 ? ", as someone else has just written the object" : ""}`,
    );
    scene.run.proxy.refuse(only(write), { code, ...(code === 429 && { retryAfter: 1 }) });
  });
}

/** A real conflict comes with a newer version, whose event an operator may rightly count on. */
async function touch({ run }: Scene, { address: { kind, name, namespace } }: Passing): Promise<boolean> {
  for (const value of ["true", null]) {
    const patch = { metadata: { annotations: { [TOUCH]: value } } };
    if (
      !(await run.stage.client.patch(kind, name, patch, { namespace }).catch(ignore(400, 403, 404, 422, 500)))
    )
      return false;
  }
  return true;
}

export function deleteParentsAfter(target: Target): Fault {
  return at("after", target, async (scene, _write, what) => {
    scene.fire(`the user deletes the parent just after the operator's ${what}`);
    scene.cutShort = true;
    const removed = scene.run.remove(scene.run.parents());
    scene.run.meanwhile(removed);
    await removed.catch(() => {});
  });
}
