import { type Kind, resourceName } from "../schema/kind.ts";
import { bundleOf, issueGeneration } from "../webhooks/certificates/keys.ts";
import { conversionRoute } from "../webhooks/conversion.ts";
import { type ClientConfig, withConversion } from "../webhooks/registration/configurations.ts";
import { CONVERSION_PATH } from "../webhooks/registration/names.ts";
import { WebhookServer } from "../webhooks/server.ts";
import type { Crd } from "./crds.ts";
import { LOOPBACK } from "./ports.ts";

const LIFETIME = 365 * 24 * 3600_000;

/**
 * Converts the kinds that a test cluster has installed. A CRD has one webhook for all namespaces, so if
 * one test's operator served it, stopping that operator would break the tests beside it.
 */
export class Converter {
  readonly #kinds = new Map<string, Kind>();
  readonly #doomed = new Set<string | undefined>();
  #allDoomed = false;
  #server: WebhookServer | undefined;
  #listening: Promise<ClientConfig> | undefined;

  /** Serves those of the kinds that need it from now on, and gives the CRDs with theirs pointed here. */
  async serve(kinds: readonly Kind[], crds: readonly Crd[]): Promise<readonly Crd[]> {
    const converted = new Set<string>();
    for (const kind of kinds.filter(({ definition }) => definition?.convert)) {
      this.#kinds.set(resourceName(kind), this.#forgiving(kind));
      converted.add(resourceName(kind));
    }
    if (converted.size === 0) return crds;
    this.#listening ??= this.#listen();
    const clientConfig = await this.#listening;
    return crds.map((crd) => (converted.has(crd.metadata.name) ? withConversion(crd, clientConfig) : crd));
  }

  /** The objects of this namespace, or all, are about to be deleted, which a failing conversion would prevent. */
  doom(namespace?: string): void {
    if (namespace === undefined) this.#allDoomed = true;
    else this.#doomed.add(namespace);
  }

  async stop(): Promise<void> {
    await this.#server?.close();
  }

  #forgiving(kind: Kind): Kind {
    const { definition } = kind;
    if (!definition?.convert) return kind;
    const strictly = definition.convert.bind(definition);
    const convert: typeof strictly = (object, apiVersion) => {
      try {
        return strictly(object, apiVersion);
      } catch (error) {
        if (this.#allDoomed || this.#doomed.has(object.metadata?.namespace)) return { ...object, apiVersion };
        throw error;
      }
    };
    return { ...kind, definition: { ...definition, convert } };
  }

  async #listen(): Promise<ClientConfig> {
    const current = await issueGeneration({ hosts: [LOOPBACK], lifetime: LIFETIME });
    // The request that a conversion fails carries the message to the test.
    const route = conversionRoute(
      () => [...this.#kinds.values()],
      () => {},
    );
    this.#server = new WebhookServer(new Map([[CONVERSION_PATH, route]]));
    this.#server.present(current);
    const port = await this.#server.listen({ host: LOOPBACK, port: 0 });
    return { url: `https://${LOOPBACK}:${port}${CONVERSION_PATH}`, caBundle: bundleOf({ current }) };
  }
}
