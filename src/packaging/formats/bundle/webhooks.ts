import { convertedKinds, type Operator } from "../../../runtime/operator.ts";
import { resourceName } from "../../../schema/kind.ts";
import type { Webhook } from "../../../webhooks/admission/declare.ts";
import { entriesOf, typesOf } from "../../../webhooks/registration/configurations.ts";
import { CONVERSION_PATH, WEBHOOK_PORT } from "../../../webhooks/registration/names.ts";
import { SetpointError } from "../../../wire/errors.ts";
import { digest } from "../../../wire/names.ts";
import { anchorOf } from "../../../wire/selector.ts";

const TYPES = { mutate: "MutatingAdmissionWebhook", validate: "ValidatingAdmissionWebhook" };
const OTHERWISE = "or ship another --format";

/** An entry of a webhook configuration. */
interface Entry {
  readonly name: string;
  readonly clientConfig: { readonly service?: { readonly path?: string } };
  readonly namespaceSelector?: object;
  readonly matchConditions?: readonly object[];
}

/** The operator's webhooks, each with its entry in the manifests of an install for all namespaces. */
function pairsOf(operator: Operator): [Webhook, Entry][] {
  return typesOf(operator).flatMap((type) => {
    const entries = entriesOf(operator, type, { home: operator.name }) as Entry[];
    return operator.webhooks
      .filter((webhook) => webhook.type === type)
      .map((webhook, at): [Webhook, Entry] => [webhook, entries[at] as Entry]);
  });
}

/** The Service that OLM makes for a Deployment's webhooks. */
export function olmService({ name }: Operator): string {
  return `${name}-service`;
}

/** The CSV's `webhookdefinitions`. */
export function webhookDefinitionsOf(operator: Operator): object[] {
  const served = { deploymentName: operator.name, containerPort: 443, targetPort: WEBHOOK_PORT };
  const admission = pairsOf(operator).map(([webhook, entry], at) => {
    requireExpressible(webhook);
    const { name, clientConfig, namespaceSelector: _selector, matchConditions: _conditions, ...rest } = entry;
    // OLM makes a configuration for each, and the server calls mutations in the order of those names.
    const prefix = webhook.type === "mutate" ? `m${String(at + 1).padStart(3, "0")}` : "v";
    return {
      type: TYPES[webhook.type],
      generateName: withinLabel(`${prefix}-${name}`),
      ...served,
      webhookPath: clientConfig.service?.path,
      ...rest,
    };
  });
  const conversionCRDs = convertedKinds(operator).map(resourceName).sort();
  const conversion = {
    type: "ConversionWebhook",
    generateName: withinLabel(`convert.${operator.name}.setpoint.dev`),
    ...served,
    webhookPath: CONVERSION_PATH,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    conversionCRDs,
  };
  return [...admission, ...(conversionCRDs.length > 0 ? [conversion] : [])];
}

/** OLM puts a webhook's name in a label. */
function withinLabel(name: string): string {
  if (name.length <= 63) return name;
  return `${name.slice(0, 39).replace(/[.-]+$/, "")}-${digest(name, 10)}.setpoint.dev`;
}

function requireExpressible({ name, kind, namespaceSelector }: Webhook): void {
  if (namespaceSelector.length > 0) {
    throw new SetpointError(
      `OLM would drop the namespaceSelector of the webhook "${name}", and call it in every namespace: read the Namespace in the function instead, ${OTHERWISE}.`,
    );
  }
  if (kind.group === "operators.coreos.com") {
    throw new SetpointError(
      `OLM allows no webhook on ${kind.kind}: remove the webhook "${name}", ${OTHERWISE}.`,
    );
  }
}

/** OLM has no exemptions. These webhooks rely on theirs, or a dead operator could not come back. */
export function unexemptWebhooks(operator: Operator): { byNamespace: Webhook[]; byName: Webhook[] } {
  const blocking = pairsOf(operator).filter(
    ([{ failurePolicy, selector }]) => failurePolicy === "Fail" && !anchorOf(selector),
  );
  return {
    byNamespace: blocking.filter(([, entry]) => entry.namespaceSelector).map(([webhook]) => webhook),
    byName: blocking.filter(([, entry]) => entry.matchConditions).map(([webhook]) => webhook),
  };
}

export function installModesOf(operator: Operator): { type: string; supported: boolean }[] {
  const [converted] = convertedKinds(operator);
  const [blocking] = unexemptWebhooks(operator).byNamespace;
  if (converted && blocking) {
    throw new SetpointError(
      `To convert ${converted.kind}, OLM must install for all namespaces, where the webhook "${blocking.name}" would keep a dead operator from coming back: give it a selector or failurePolicy "Ignore", ${OTHERWISE}.`,
    );
  }
  return Object.entries({
    OwnNamespace: !converted && !blocking,
    SingleNamespace: !converted,
    MultiNamespace: !converted,
    AllNamespaces: !blocking,
  }).map(([type, supported]) => ({ type, supported }));
}
