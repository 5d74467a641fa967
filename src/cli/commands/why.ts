import type { Client } from "../../client/api.ts";
import { claimOf, controllerOf } from "../../runtime/children/marks.ts";
import { type ObjectName, titleOf } from "../../runtime/record.ts";
import type { Answer, Question } from "../../runtime/seeing/why-server.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import type { Stored } from "../../wire/object.ts";
import { shellWord } from "../../wire/text.ts";
import { type ConnectFlags, withClient } from "../connect.ts";
import { namespaceOf } from "../flags.ts";
import { type OutputFlags, printerFor } from "../output.ts";
import { say, UsageError } from "../terminal.ts";
import { ask, merged } from "../why/ask.ts";
import { whyLines } from "../why/render.ts";
import { findSources, type Source, sourceAt } from "../why/sources.ts";

export interface WhyFlags extends ConnectFlags, OutputFlags {
  readonly namespace?: string;
  readonly homeNamespace?: string;
  readonly last?: string;
  readonly address?: readonly string[];
}

export async function why(target: string, flags: WhyFlags): Promise<void> {
  const [, kindName, name] = /^([^/]+)\/([^/]{1,253})$/.exec(target) ?? [];
  if (!kindName || !name)
    throw new UsageError(`${JSON.stringify(target)} names no object: give kind/name, such as website/shop.`);
  if (flags.last !== undefined && !/^[1-9]\d*$/.test(flags.last)) {
    throw new UsageError(`--last cannot be ${JSON.stringify(flags.last)}: give a whole number from 1.`);
  }
  const show = printerFor(flags);
  const given = flags.namespace === undefined ? undefined : namespaceOf("--namespace", flags.namespace);
  const home =
    flags.homeNamespace === undefined ? undefined : namespaceOf("--home-namespace", flags.homeNamespace);
  const addressed = flags.address?.map(checkedSource);

  await withClient(flags, async (client) => {
    const kind = await client.resolve(kindName);
    const namespace = kind.namespaced ? (given ?? client.namespace) : undefined;
    const object: ObjectName = { kind: kind.kind, namespace, name };
    // This is also how the cluster says whether the caller may see the object: it refuses before it looks.
    const live = await client.find(kind, name, { namespace, metadataOnly: true });
    const answers = await askAll(addressed ?? (await findSources(client, home)), {
      resource: resourceName(kind),
      namespace,
      name,
    });
    const records = merged(answers).slice(-Number(flags.last ?? 0));
    if (records.length === 0) throw new SetpointError(excuse(client, kind, object, live, answers));
    show({ object, records }, () => whyLines(object, live?.metadata.uid, records));
  });
}

function checkedSource(address: string): Source {
  try {
    return sourceAt(address);
  } catch (error) {
    throw new UsageError(`--address: ${messageOf(error)}`);
  }
}

/** A replica that is frozen or gone must not hide what the others know. */
async function askAll(sources: readonly Source[], question: Question): Promise<Answer[]> {
  const answers = await Promise.all(
    sources.map((source) =>
      ask(source, question).catch((error: unknown) =>
        say(`warning: Cannot ask ${source.name}: ${messageOf(error)}.`),
      ),
    ),
  );
  return answers.filter((answer) => answer !== undefined);
}

/** Why there is nothing to show, and what to try. */
function excuse(
  client: Client,
  kind: Kind,
  object: ObjectName,
  live: Stored | undefined,
  answers: readonly Answer[],
): string {
  if (answers.length === 0) {
    return `No operator for ${client.server} answered: start one with "setpoint run", "dev" or "deploy". If you may not list the Pods of every namespace, give --home-namespace.`;
  }
  const title = titleOf(object);
  if (!live)
    return `${title} does not exist, and no operator has a record of it: check its name and namespace.`;
  const controlling = answers.find(({ controls }) => controls);
  const parent = parentOf(live);
  const instead = parent && `ask about its parent: setpoint why ${parent}`;
  if (!controlling) {
    return `No operator that answered has a controller for ${resourceName(kind)}: ${instead ?? "start the one that has"}.`;
  }
  return `${controlling.operator} has no record of ${title}. Check that it watches that namespace and those labels; records are also lost on a restart, and when newer ones need the room.`;
}

function parentOf(child: Stored): string | undefined {
  const [owner, claim] = [controllerOf(child), claimOf(child)];
  // Without its group, a kind such as an author's own CronJob would be taken for another.
  const group = owner?.apiVersion.includes("/") ? `.${owner.apiVersion.split("/")[0]}` : "";
  const kind = owner ? owner.kind + group : child.metadata.labels?.["setpoint.dev/parent-kind"];
  const name = owner?.name ?? claim?.name;
  const namespace = claim ? claim.namespace : child.metadata.namespace;
  return (
    kind &&
    name &&
    `${shellWord(`${kind.toLowerCase()}/${name}`)}${namespace ? ` -n ${shellWord(namespace)}` : ""}`
  );
}
