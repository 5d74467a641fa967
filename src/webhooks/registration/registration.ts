import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import type { Log } from "../../runtime/log.ts";
import { convertedKinds, type Operator } from "../../runtime/operator.ts";
import { resourceName } from "../../schema/kind.ts";
import { digest } from "../../wire/names.ts";
import type { Stored } from "../../wire/object.ts";
import type { Webhook } from "../admission/declare.ts";
import { ONLY_IF_ABSENT } from "../certificates/store.ts";
import { isLoopback } from "../options.ts";
import {
  CONFIGURATION_KINDS,
  CRD,
  conversionIn,
  conversionOf,
  entriesOf,
  typesOf,
} from "./configurations.ts";
import { CONVERSION_PATH, registeredName } from "./names.ts";
import { answers, probeEntry, untilHeard, untilUnheard } from "./probe.ts";
import { clientConfigsIn, type Target, writeBundle } from "./targets.ts";

/** A process that the API server calls at a URL. */
export interface Registrant {
  readonly operator: Operator;
  readonly home: string;
  readonly scope: readonly string[] | undefined;
  /** Without a path. */
  readonly url: string;
  readonly condition: string | undefined;
  readonly log: Log;
  /** Its calls end when the operator begins to stop. */
  readonly client: Client;
  readonly signal: AbortSignal;
}

/** On a CRD that calls a URL: the Service that it called before, as JSON. */
const FORMER_SERVICE = "setpoint.dev/conversion-service";

/**
 * The configurations of a process outside the cluster, and its claim on the CRDs that it converts.
 * Each can name only one URL, so the first copy keeps it while it answers, and then another takes over.
 */
export class Registration {
  readonly configurations: readonly Target[];
  readonly conversions: readonly Target[];
  readonly #self: Registrant;
  /** The probe token of each configuration that this copy wrote. */
  readonly #tokens = new Map<Target, string>();
  readonly #seen = new Set<Target>();

  constructor(self: Registrant) {
    const { operator, scope, condition } = self;
    const name = registeredName(operator.name, scope, condition);
    const types = typesOf(operator);
    this.#self = self;
    // Conversion alone still needs a probe, before a CRD is made to depend on this process.
    this.configurations = (types.length > 0 ? types : ["validate" as const]).map((type) =>
      this.#target(CONFIGURATION_KINDS[type], name, (target, live, caBundle) =>
        this.#register(target, type, live, caBundle),
      ),
    );
    this.conversions = convertedKinds(operator).map((kind) =>
      this.#target(CRD, resourceName(kind), (target, live, caBundle) => this.#claim(target, live, caBundle)),
    );
  }

  /** Whether this copy is the one that pointed a configuration at its URL. */
  get hasWritten(): boolean {
    return this.#tokens.size > 0;
  }

  /** Waits until the API server calls what this copy wrote. */
  async untilInForce(): Promise<void> {
    const { client, url } = this.#self;
    for (const token of this.#tokens.values()) await untilHeard(client, token, url);
  }

  /** Removes the configurations that name this process, and gives the CRDs back to their Service. */
  async withdraw(client: Client): Promise<void> {
    for (const target of [...this.configurations, ...this.conversions]) {
      if (!this.#seen.has(target)) continue;
      const live = await client.find(target.kind, target.name);
      if (!live || !this.#isOurs(live)) continue;
      const { uid, resourceVersion, annotations } = live.metadata;
      const former = annotations?.[FORMER_SERVICE];
      if (target.kind !== CRD) {
        await client.delete(target.kind, target.name, { preconditions: { uid, resourceVersion } });
      } else if (former) {
        const clientConfig = { ...(JSON.parse(former) as object), url: null };
        await client.patch(CRD, target.name, {
          metadata: { uid, annotations: { [FORMER_SERVICE]: null } },
          spec: { conversion: { webhook: { clientConfig: { caBundle: null, ...clientConfig } } } },
        });
      }
    }
    for (const token of this.#tokens.values()) await untilUnheard(client, token);
  }

  #target(
    kind: Target["kind"],
    name: string,
    take: (target: Target, live: Stored | undefined, caBundle: string) => Promise<"right" | "written">,
  ): Target {
    const { client, signal, log } = this.#self;
    let lent = false;
    const mend: Target["mend"] = async (live, caBundle) => {
      const isFirst = !this.#seen.has(target);
      const configs = clientConfigsIn(live);
      const holder = configs[0]?.[1];
      if (live && this.#isOurs(live)) {
        // Replicas behind one URL may be of two versions, so only one that starts rewrites the rules.
        if (!isFirst) return writeBundle(client, target, live, configs, caBundle);
      } else if (holder?.url && (isLoopback(holder.url) ? await answers(holder, signal) : !isFirst)) {
        if (!lent)
          log.info(`Another copy serves the ${kind.kind} ${name}`, { url: new URL(holder.url).origin });
        lent = true;
        this.#seen.add(target);
        return "lent";
      }
      lent = false;
      // Noted before the write, which may land although its answer is lost.
      this.#seen.add(target);
      return take(target, live, caBundle).catch((error: unknown) => {
        if (isFirst && isApiError(error)) this.#seen.delete(target);
        throw error;
      });
    };
    const target: Target = { kind, name, mend };
    return target;
  }

  #isOurs(live: Stored): boolean {
    return clientConfigsIn(live).some(([, { url }]) => url?.startsWith(`${this.#self.url}/`));
  }

  async #register(
    target: Target,
    type: Webhook["type"],
    live: Stored | undefined,
    caBundle: string,
  ): Promise<"written"> {
    const { operator, url, client } = this.#self;
    const token = digest(`${type} ${target.name} ${url}`, 16);
    const webhooks = [probeEntry(operator.name, url, token), ...entriesOf(operator, type, this.#self)].map(
      (entry) => ({ ...entry, clientConfig: { ...entry.clientConfig, caBundle } }),
    );
    const metadata = {
      name: target.name,
      resourceVersion: live?.metadata.resourceVersion ?? ONLY_IF_ABSENT,
      labels: { "app.kubernetes.io/name": operator.name },
    };
    const configuration = { metadata, webhooks };
    await client.apply(target.kind, configuration);
    if (!live || !this.#isOurs(live)) this.#tokens.set(target, token);
    return "written";
  }

  async #claim({ name }: Target, live: Stored | undefined, caBundle: string): Promise<"right" | "written"> {
    // The cache reports a CRD that is missing.
    if (!live) return "right";
    const { client, url } = this.#self;
    const former = conversionIn(live);
    const clientConfig = { url: url + CONVERSION_PATH, caBundle, service: null as never };
    await client.patch(CRD, name, {
      metadata: {
        resourceVersion: live.metadata.resourceVersion,
        ...(former?.service && { annotations: { [FORMER_SERVICE]: JSON.stringify(former) } }),
      },
      spec: { conversion: conversionOf(clientConfig) },
    });
    return "written";
  }
}
