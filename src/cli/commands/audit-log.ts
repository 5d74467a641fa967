import { createReadStream } from "node:fs";
import { inWords } from "../../audit/fields.ts";
import { readEvents } from "../../audit/log/events.ts";
import { accountOf } from "../../audit/log/requests.ts";
import { Usage } from "../../audit/log/smallest.ts";
import { describeGains, permissionsGained } from "../../audit/rbac/gained.ts";
import { grantsIn } from "../../audit/rbac/grants.ts";
import type { Target } from "../../audit/targets/target.ts";
import { SetpointError } from "../../wire/errors.ts";
import { stringifyJson } from "../../wire/json.ts";
import { writeYaml } from "../../wire/yaml.ts";
import { oneOf } from "../flags.ts";
import { say, UsageError } from "../terminal.ts";

export interface LogFlags {
  readonly auditLog?: readonly string[];
  readonly user?: readonly string[];
  readonly resourceNames?: boolean;
  readonly output?: string;
}

/** For the users that the flags name, or else the target's accounts, or else the log's only account. */
export async function printSmallestRbac(target: Target | undefined, flags: LogFlags): Promise<void> {
  const format = oneOf("--output", flags.output ?? "yaml", ["yaml", "json"]);
  const named = flags.user?.map(userOf) ?? (target && accountsOf(target));
  const isCandidate = (user: string): boolean =>
    (accountOf(user)?.namespace ?? "kube-system") !== "kube-system";
  const usage = new Usage({
    wants: (user) => named?.includes(user) ?? isCandidate(user),
    names: flags.resourceNames,
  });
  for (const file of flags.auditLog ?? []) {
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
  if (target) {
    const holders = users
      .map(accountOf)
      .flatMap((account) => (account ? `ServiceAccount ${account.namespace}/${account.name}` : []));
    const spare = permissionsGained(items, target.objects, target.namespace).filter(({ holder }) =>
      holders.includes(holder),
    );
    say(...describeGains(spare).map((sentence) => `More than the log needed: ${sentence}.`));
  }
  process.stdout.write(
    format === "yaml" ? writeYaml(items) : `${stringifyJson({ apiVersion: "v1", kind: "List", items }, 2)}\n`,
  );
}

function userOf(given: string): string {
  if (given === "") throw new UsageError("--user is empty: give namespace/account, or a user's name.");
  return given.replace(/^([a-z\d-]+)\/([a-z\d.-]+)$/, "system:serviceaccount:$1:$2");
}

function accountsOf({ objects, namespace }: Target): string[] {
  const own = grantsIn(objects, namespace).flatMap(({ holders }) => holders.filter((holder) => holder.own));
  return [...new Set(own.map((account) => `system:serviceaccount:${account.namespace}:${account.name}`))];
}
