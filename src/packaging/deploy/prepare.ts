// What an apply cannot do to a webhook's entry, since the bundle in it belongs to the operator.
import type { Client } from "../../client/api.ts";
import { CustomResourceDefinition, Service } from "../../kinds/index.ts";
import { conversionIn } from "../../webhooks/registration/configurations.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { dropConversion } from "../install.ts";
import { isWebhookConfiguration } from "./inventory.ts";

type Preparation = () => Promise<unknown>;

interface Webhook {
  readonly name: string;
  readonly clientConfig: { readonly caBundle?: string };
}

export function webhooksIn(configuration: object | undefined): readonly Webhook[] {
  return (configuration as { webhooks?: readonly Webhook[] } | undefined)?.webhooks ?? [];
}

/** The write that must come before each of these objects can be applied, for those that need one. */
export async function preparationsFor(
  client: Client,
  objects: readonly UnknownObject[],
): Promise<Map<UnknownObject, Preparation>> {
  const preparations = new Map<UnknownObject, Preparation>();
  for (const object of objects) {
    let needed: Preparation | undefined;
    if (object.kind === CustomResourceDefinition.kind) needed = await ofConversion(client, object);
    else if (isWebhookConfiguration(object)) needed = await ofAdmission(client, object);
    if (needed) preparations.set(object, needed);
  }
  return preparations;
}

async function ofAdmission(client: Client, wanted: UnknownObject): Promise<Preparation | undefined> {
  const [kind, name] = [await client.resolve(wanted), wanted.metadata?.name ?? ""];
  const kept = webhooksIn(wanted).map((each) => each.name);
  const dropped = webhooksIn(await client.find(kind, name)).filter((each) => !kept.includes(each.name));
  if (dropped.length === 0) return undefined;
  const patch = { webhooks: dropped.map((each) => ({ name: each.name, $patch: "delete" })) };
  return () => client.patch(kind, name, patch, { type: "strategic" });
}

/** Conversion stays with another install for as long as that one has a Service. */
async function ofConversion(client: Client, crd: UnknownObject): Promise<Preparation | undefined> {
  const name = crd.metadata?.name ?? "";
  const [live, wanted] = [conversionIn(await client.find(CustomResourceDefinition, name)), conversionIn(crd)];
  if (!live) return undefined;
  if (!wanted) return () => dropConversion(client, crd);
  const { service } = live;
  if (service && (await client.find(Service, service.name, { namespace: service.namespace })))
    return undefined;
  const clientConfig = { url: null, caBundle: null, service: wanted.service };
  return () =>
    client.patch(CustomResourceDefinition, name, { spec: { conversion: { webhook: { clientConfig } } } });
}
