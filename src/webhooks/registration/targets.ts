import type { Client } from "../../client/api.ts";
import type { Log } from "../../runtime/log.ts";
import { convertedKinds, type Operator } from "../../runtime/operator.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import type { Stored } from "../../wire/object.ts";
import { type ClientConfig, CONFIGURATION_KINDS, CRD, conversionIn, typesOf } from "./configurations.ts";
import { installedName } from "./names.ts";

/** An object that tells the API server whom to call and to trust. */
export interface Target {
  readonly kind: Kind;
  readonly name: string;
  /** "lent" means that another copy serves it, and should be checked on. */
  mend(live: Stored | undefined, caBundle: string): Promise<"right" | "written" | "lent">;
}

/** The client configurations in a webhook configuration or a CRD, by their JSON pointer. */
export function clientConfigsIn(live: Stored | undefined): [string, ClientConfig][] {
  const conversion = conversionIn(live);
  if (conversion) return [["/spec/conversion/webhook/clientConfig", conversion]];
  const { webhooks = [] } = (live ?? {}) as { webhooks?: { clientConfig: ClientConfig }[] };
  return webhooks.map(({ clientConfig }, at) => [`/webhooks/${at}/clientConfig`, clientConfig]);
}

/** Puts the bundle in these client configurations, unless the object has changed since it was read. */
export async function writeBundle(
  client: Client,
  { kind, name }: Pick<Target, "kind" | "name">,
  live: Stored,
  configs: readonly [string, ClientConfig][],
  caBundle: string,
): Promise<"right" | "written"> {
  const wrong = configs.filter(([, config]) => config.caBundle !== caBundle);
  if (wrong.length === 0) return "right";
  await client.patch(kind, name, [
    { op: "replace", path: "/metadata/resourceVersion", value: live.metadata.resourceVersion },
    ...wrong.map(([path]) => ({ op: "add", path: `${path}/caBundle`, value: caBundle })),
  ]);
  return "written";
}

/** What the manifests installed. The operator writes their bundles, and nothing else in them. */
export function installedTargets(
  { operator, home, client, log }: { operator: Operator; home: string; client: Client; log: Log },
  service: string,
): Target[] {
  const targets = [
    ...typesOf(operator).map((type) => ({
      kind: CONFIGURATION_KINDS[type],
      name: installedName(operator.name, home),
    })),
    ...convertedKinds(operator).map((kind) => ({ kind: CRD, name: resourceName(kind) })),
  ];
  return targets.map((target) => {
    let reported = false;
    const mend: Target["mend"] = async (live, caBundle) => {
      const ours = clientConfigsIn(live).filter(
        ([, config]) => config.service?.name === service && config.service.namespace === home,
      );
      if (ours.length === 0 && !reported) {
        const what = `${target.kind.kind} ${target.name}`;
        log.warn(
          `The ${what} does not call the Service ${home}/${service}. Apply "setpoint manifests" again.`,
        );
      }
      reported = ours.length === 0;
      return live ? writeBundle(client, target, live, ours, caBundle) : "right";
    };
    return { ...target, mend };
  });
}
