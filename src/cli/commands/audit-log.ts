import { createReadStream } from "node:fs";
import { inWords } from "../../audit/fields.ts";
import { readEvents } from "../../audit/log/events.ts";
import { accountOf } from "../../audit/log/requests.ts";
import { Usage } from "../../audit/log/smallest.ts";
import { describeGains, gainsByGrant } from "../../audit/rbac/gained.ts";
import { grantsIn, type Holder } from "../../audit/rbac/grants.ts";
import type { Target } from "../../audit/targets/target.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { KubeObject } from "../../wire/object.ts";
import { writeYaml } from "../../wire/yaml.ts";
import { outputOf, printData } from "../output.ts";
import { say, UsageError } from "../terminal.ts";

export interface LogFlags {
  readonly serverLog?: readonly string[];
  readonly user?: readonly string[];
  readonly resourceNames?: boolean;
  readonly output?: string;
}

/** For the users that the flags name, or else the target's accounts, or else the log's only account. */
export async function printSmallestRbac(target: Target | undefined, flags: LogFlags): Promise<void> {
  const format = outputOf(flags);
  const named = flags.user?.map(userOf) ?? (target && accountsOf(target));
  if (named?.length === 0)
    throw new UsageError(
      "The target binds no role to a ServiceAccount of its own: name the user with --user.",
    );
  const isCandidate = (user: string): boolean =>
    (accountOf(user)?.namespace ?? "kube-system") !== "kube-system";
  const usage = new Usage({
    wants: (user) => named?.includes(user) ?? isCandidate(user),
    names: flags.resourceNames,
  });
  for (const file of flags.serverLog ?? []) {
    const [bytes, source] = file === "-" ? [process.stdin, "standard input"] : [createReadStream(file), file];
    const damage = await readEvents(bytes, source, (event) => usage.add(event));
    if (damage) say(`warning: ${damage}`);
  }
  const { users } = usage;
  const absent = (named ?? []).filter((user) => !users.includes(user));
  if (users.length === 0 || (flags.user && absent.length > 0))
    throw new SetpointError(
      `The log has no request by ${inWords(absent) || "an operator's ServiceAccount"}: name its user with --user, and check the audit policy.`,
    );
  if (!named && users.length > 1)
    throw new UsageError(`The log has requests by ${inWords(users, 20)}: choose with --user.`);

  const results = users.map((user) => usage.smallestFor(user));
  const items = results.flatMap(({ objects }) => objects);
  say(...results.flatMap(({ notes }) => notes));
  if (items.length === 0) say(`${inWords(users)} needed no role.`);
  if (target)
    say(...spareIn(target, users, items).map((sentence) => `More than the log needed: ${sentence}.`));
  if (format === "json") printData(format, { apiVersion: "v1", kind: "List", items });
  else process.stdout.write(writeYaml(items));
}

function userOf(given: string): string {
  if (given === "") throw new UsageError("--user is empty: give namespace/account, or a user's name.");
  return given.replace(/^([a-z\d-]+)\/([a-z\d.-]+)$/, "system:serviceaccount:$1:$2");
}

function userNameOf({ kind, namespace, name }: Holder): string | undefined {
  if (kind === "ServiceAccount") return `system:serviceaccount:${namespace}:${name}`;
  return kind === "User" ? name : undefined;
}

function accountsOf({ objects, namespace }: Target): string[] {
  const own = grantsIn(objects, namespace).flatMap(({ holders }) => holders.filter((holder) => holder.own));
  return [...new Set(own.flatMap((holder) => userNameOf(holder) ?? []))];
}

/** What the target grants these users beyond the smallest roles. */
function spareIn(
  { objects, namespace }: Target,
  users: readonly string[],
  smallest: readonly KubeObject[],
): string[] {
  const theirs = grantsIn(objects, namespace).map((grant) => ({
    ...grant,
    holders: grant.holders.filter((holder) => users.includes(userNameOf(holder) ?? "")),
  }));
  return describeGains(gainsByGrant(grantsIn(smallest, namespace), theirs).flatMap(({ gained }) => gained));
}
