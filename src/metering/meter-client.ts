import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { kind } from "../schema/kind.ts";
import { SetpointError } from "../wire/errors.ts";
import type { KubeObject } from "../wire/object.ts";
import type { UsageQuery, UsageReport } from "./format.ts";

/** Where a meter answers, and a signed statement of who is asking. */
export interface MeterPlace {
  readonly namespace: string;
  readonly service: string;
  readonly ticket: string;
}

const NO_METER = `This cluster has no meter: run "setpoint deploy metering", and apply a Meter such as the one in its samples.`;

/** One call, through the API server's proxy. */
export async function callMeter<T>(
  client: Client,
  { namespace, service, ticket }: MeterPlace,
  verb: string,
  request: object,
): Promise<T> {
  const path = `/api/v1/namespaces/${encodeURIComponent(namespace)}/services/${encodeURIComponent(service)}/proxy/${verb}`;
  const { result, error } = await client
    .request<{ result: T; error?: string }>({ method: "POST", path, body: { ticket, request } })
    .catch((failure: unknown) => {
      if (!isApiError(failure, 502, 503)) throw failure;
      throw new SetpointError(
        `The meter in the namespace ${namespace} does not answer: see "kubectl get meters -A".`,
      );
    });
  if (error !== undefined) throw new SetpointError(error);
  return result;
}

/** The proxy does not say who is calling, but admission does: a dry run comes back with a ticket. */
async function placeFor(client: Client): Promise<MeterPlace> {
  const MeterAccess = kind<KubeObject & { readonly spec: Partial<MeterPlace> }>({
    apiVersion: "metering.setpoint.dev/v1",
    kind: "MeterAccess",
    plural: "meteraccesses",
    namespaced: false,
  });
  try {
    const { spec } = await client.create(
      MeterAccess,
      { metadata: { name: "access" }, spec: {} },
      { dryRun: true },
    );
    if (spec.ticket) return spec as MeterPlace;
  } catch (error) {
    // Everyone may ask once there is a Meter.
    if (!isApiError(error, 403, 404)) throw error;
  }
  throw new SetpointError(NO_METER);
}

/** Usage and cost, of the namespaces in which the caller may list Pods. */
export async function usageReport(client: Client, query: UsageQuery): Promise<UsageReport> {
  return callMeter(client, await placeFor(client), "usage", query);
}

/** A closed period of a Report, whole: the one that holds the time `at`, or else the last. */
export async function closedReport(
  client: Client,
  report: { readonly namespace: string; readonly name: string; readonly at?: string },
): Promise<UsageReport> {
  return callMeter(client, await placeFor(client), "closed", report);
}
