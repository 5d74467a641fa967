import { Secret } from "setpoint/kinds";
import type { MeterPlace } from "setpoint/metering";
import { Meter } from "../kinds/meter.ts";
import { KEY, meterName } from "../names.ts";
import { type Caller, ticketFor } from "../tickets.ts";

/** What both a reconcile and a webhook can do. */
interface Reader {
  list(kind: typeof Meter, options: { allNamespaces: true }): Promise<Meter[]>;
  get(kind: typeof Secret, name: string, options: { namespace?: string }): Promise<Secret | undefined>;
}

/** The oldest is the cluster's. */
export async function theMeter(ctx: Pick<Reader, "list">): Promise<Meter | undefined> {
  const order = ({ metadata }: Meter): string => `${metadata.creationTimestamp} ${metadata.uid}`;
  return (await ctx.list(Meter, { allNamespaces: true })).sort((a, b) => (order(a) < order(b) ? -1 : 1))[0];
}

export async function placeFor(caller: Caller, ctx: Reader): Promise<MeterPlace | undefined> {
  const { name, namespace } = (await theMeter(ctx))?.metadata ?? {};
  const key = name && (await ctx.get(Secret, meterName(name), { namespace }))?.data?.[KEY];
  if (!name || !namespace || !key) return undefined;
  return {
    namespace,
    service: meterName(name),
    ticket: ticketFor(Buffer.from(key, "base64").toString(), caller, Date.now()),
  };
}
