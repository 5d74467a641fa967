import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { dropConversion } from "../packaging/install.ts";
import { fallbackEdition } from "../runtime/fallbacks.ts";
import { type Kind, resourceName } from "../schema/kind.ts";
import { type ClientConfig, conversionIn, withConversion } from "../webhooks/registration/configurations.ts";
import type { Stored } from "../wire/object.ts";
import { CRD, type Crd, FIELD_MANAGER, ignore, storedKind, untilServed } from "./crds.ts";
import { eventually } from "./wait.ts";

const USER_PREFIX = "testing.setpoint.dev/used-by-";

/**
 * The CRDs that one test cluster installed. Test files that run at once may share a CRD, so each marks
 * one that tests made with an annotation, and the last to leave deletes it. Any other CRD is never deleted.
 */
export class InstalledCrds {
  readonly #client: Client;
  readonly #mark: string;
  readonly #installed = new Map<
    string,
    { readonly crd: Crd; readonly text: string; readonly done: Promise<void> }
  >();

  readonly #throwaway: boolean;

  constructor(client: Client, id: string, throwaway: boolean) {
    this.#throwaway = throwaway;
    this.#client = client.derive({ fieldManager: FIELD_MANAGER });
    this.#mark = `${USER_PREFIX}${id}`;
  }

  get kinds(): Kind[] {
    return [...this.#installed.values()].map(({ crd }) => storedKind(crd));
  }

  async install(crd: Crd): Promise<void> {
    const [{ name }, text] = [crd.metadata, JSON.stringify(crd)];
    const earlier = this.#installed.get(name);
    if (earlier?.text === text) {
      await earlier.done.catch(() => {});
      // A test may have deleted it since.
      const live = await this.#client.find(CRD, name, { metadataOnly: true });
      if (live && !live.metadata.deletionTimestamp) return earlier.done;
    }
    const done = this.#write(crd).then((written) => untilServed(this.#client, written));
    this.#installed.set(name, { crd, text, done });
    return done;
  }

  async #write(crd: Crd): Promise<Stored<Crd>> {
    const { name } = crd.metadata;
    for (;;) {
      const { live } = await eventually(async () => {
        const live = await this.#client.find(CRD, name);
        if (live?.metadata.deletionTimestamp)
          throw new Error(`The CRD ${name} is still being deleted: remove its objects' finalizers.`);
        return { live };
      });
      const users = usersOf(live);
      if (live && users.length === 0 && fallbackEdition(crd)) return live;
      const [serving, wanted] = [conversionIn(live), conversionIn(crd)];
      const isOurs = users.length > 0 || this.#throwaway;
      if (serving && isOurs && (!wanted || (wanted.url && !serving.url))) {
        await (wanted ? this.#redirect(name, wanted) : dropConversion(this.#client, crd));
        continue;
      }
      // A CRD that tests did not make keeps the conversion webhook that it has.
      const kept = serving && wanted && !isOurs ? withConversion(crd, serving) : crd;
      const marks = !live || users.length > 0 ? [...users, this.#mark] : [];
      const annotations = {
        ...crd.metadata.annotations,
        ...Object.fromEntries(marks.map((mark) => [mark, ""])),
      };
      // With a version that no object has, an apply can only create.
      const { uid, resourceVersion = "1" } = live?.metadata ?? {};
      const metadata = { ...crd.metadata, annotations, uid, resourceVersion };
      const written = await this.#client.apply(CRD, { ...kept, metadata }).catch(ignore(409));
      if (written) return written;
    }
  }

  /** An apply would leave the Service beside the URL, which the server refuses. */
  async #redirect(name: string, to: ClientConfig): Promise<void> {
    const clientConfig = { ...to, service: null };
    await this.#client.patch(CRD, name, { spec: { conversion: { webhook: { clientConfig } } } });
  }

  async removeAll(): Promise<void> {
    await Promise.all([...this.#installed.values()].map(({ crd }) => this.#leave(crd)));
  }

  async #leave(crd: Crd): Promise<void> {
    const { name } = crd.metadata;
    for (;;) {
      const live = await this.#client.find(CRD, name, { metadataOnly: true });
      const users = usersOf(live);
      if (!live || !users.includes(this.#mark)) return;
      const { uid, resourceVersion } = live.metadata;
      try {
        if (users.length > 1) {
          await this.#client.patch(CRD, name, {
            metadata: { resourceVersion, annotations: { [this.#mark]: null } },
          });
        } else {
          await this.#client.delete(CRD, name, { preconditions: { uid, resourceVersion } });
          // The server must read the objects to delete them, and the webhook is about to go.
          if (conversionIn(crd)) await dropConversion(this.#client, crd);
          await dropFinalizers(this.#client, storedKind(crd));
        }
        return;
      } catch (error) {
        if (!isApiError(error, 404, 409)) throw error;
      }
    }
  }
}

function usersOf(crd: Stored | undefined): string[] {
  return Object.keys(crd?.metadata.annotations ?? {}).filter((key) => key.startsWith(USER_PREFIX));
}

/** Frees objects whose operator has stopped, which would otherwise hold their namespace or CRD forever. */
export async function dropFinalizers(client: Client, kind: Kind, namespace?: string): Promise<void> {
  const where = namespace ? { namespace } : { allNamespaces: true };
  const list = await client.list(kind, { ...where, metadataOnly: true }).catch(ignore(404));
  for (const { metadata } of list?.items ?? []) {
    if (!metadata.finalizers?.length) continue;
    await client
      .patch(kind, metadata.name, { metadata: { finalizers: null } }, { namespace: metadata.namespace })
      .catch(ignore(404));
  }
}

export function distinctKinds(kinds: readonly Kind[]): Kind[] {
  return [...new Map(kinds.map((kind) => [resourceName(kind), kind])).values()];
}
