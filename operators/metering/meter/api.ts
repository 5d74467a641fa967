// What the meter answers, and to whom.
import { z } from "setpoint";
import type { Client } from "setpoint/client";
import { SubjectAccessReview } from "setpoint/kinds";
import { problemOfQuery } from "setpoint/metering";
import { RateCard, Report, rates } from "../kinds/report.ts";
import { secondsOf } from "../store/model.ts";
import { closedPeriod, closePeriod } from "../store/periods.ts";
import { reportOf } from "../store/reports.ts";
import { readProgress } from "../store/store.ts";
import type { Caller, User } from "../tickets.ts";
import type { Metering } from "./meter.ts";
import { clock } from "./watches.ts";

const name = z.string().regex(/^[a-z0-9][-a-z0-9.]{0,252}$/);
const time = z.iso.datetime({ offset: true });
const usageQuery = z.object({
  by: z.array(z.string()).max(100),
  from: time,
  to: time.optional(),
  namespace: name.optional(),
  rateCard: name.optional(),
  series: z.boolean().optional(),
});
const closedQuery = z.object({ namespace: name, name, at: time.optional() });
const period = z.object({
  report: z.string(),
  by: z.array(z.string()),
  from: z.int(),
  to: z.int(),
  rates,
  namespace: name.optional(),
});
const REVIEWS_AT_ONCE = 20;

function parsed<T>(schema: z.ZodType<T>, request: unknown): T {
  const { data, error } = schema.safeParse(request);
  if (error) throw new Error(error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`)[0]);
  return data;
}

export async function answer(
  verb: string,
  request: unknown,
  caller: Caller,
  metering: Metering,
  client: Client,
): Promise<unknown> {
  if ("operator" in caller) {
    if (verb === "health") return metering.health;
    if (verb === "close")
      return metering.freshen().then(() => closePeriod(metering.store, parsed(period, request)));
  } else {
    if (verb === "usage") return usage(parsed(usageQuery, request), caller.user, metering, client);
    if (verb === "closed") return closed(parsed(closedQuery, request), caller.user, metering, client);
  }
  throw new Error("The meter has no such call for this caller.");
}

async function may(
  client: Client,
  { username: user, ...rest }: User,
  resourceAttributes: object,
): Promise<boolean> {
  const { status } = await client.create(SubjectAccessReview, {
    metadata: {},
    spec: { user, ...rest, resourceAttributes },
  });
  return status?.allowed === true;
}

async function usage(
  query: z.output<typeof usageQuery>,
  user: User,
  metering: Metering,
  client: Client,
): Promise<unknown> {
  const problem = problemOfQuery(query, Date.now());
  if (problem) throw new Error(problem);
  const seesPods = (namespace?: string): Promise<boolean> =>
    may(client, user, { verb: "list", resource: "pods", namespace });
  const seesAll = await seesPods(query.namespace);
  if (query.namespace && !seesAll)
    throw new Error(
      `${user.username} may not list Pods in ${query.namespace}, and so may not see its usage.`,
    );
  const visible = async (namespaces: readonly string[]): Promise<readonly string[]> => {
    if (seesAll) return query.namespace ? [query.namespace] : namespaces;
    const allowed: boolean[] = [];
    for (let at = 0; at < namespaces.length; at += REVIEWS_AT_ONCE)
      allowed.push(
        ...(await Promise.all(namespaces.slice(at, at + REVIEWS_AT_ONCE).map((each) => seesPods(each)))),
      );
    return namespaces.filter((_, at) => allowed[at]);
  };
  const card = await client.find(RateCard, query.rateCard ?? "default");
  if (query.rateCard && !card) throw new Error(`There is no RateCard "${query.rateCard}".`);
  await metering.freshen();
  const now = clock();
  const asked = {
    ...query,
    from: Math.max(secondsOf(query.from), 0),
    to: query.to ? secondsOf(query.to) : now,
    now,
    rates: card && rates.parse(card.spec),
    visible,
  };
  const { store } = metering;
  return store.database.transaction(async (sql) =>
    reportOf(sql, (await readProgress(sql)).progress ?? store.progress, asked),
  );
}

async function closed(
  { namespace, name, at }: z.output<typeof closedQuery>,
  user: User,
  { store }: Metering,
  client: Client,
): Promise<unknown> {
  if (
    !(await may(client, user, { verb: "get", group: Report.group, resource: Report.plural, namespace, name }))
  )
    throw new Error(`${user.username} may not get the Report ${namespace}/${name}.`);
  const report = await client.find(Report, name, { namespace });
  if (!report) throw new Error(`There is no Report ${namespace}/${name}.`);
  const found = await store.database.transaction((sql) =>
    closedPeriod(sql, report.metadata.uid, at ? secondsOf(at) : undefined),
  );
  if (!found)
    throw new Error(
      `The Report ${namespace}/${name} has no closed period${at ? ` that holds ${at}` : " yet"}.`,
    );
  return found;
}
