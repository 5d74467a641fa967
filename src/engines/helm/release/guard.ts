// Checks and amends what one run of helm writes.
import { isSecret, type SecretData } from "../../../cache/secrets.ts";
import { ReconcileError } from "../../../runtime/outcome.ts";
import { Redactor } from "../../../runtime/redactor.ts";
import { messageOf } from "../../../wire/errors.ts";
import { isRecord, type UnknownObject } from "../../../wire/object.ts";
import type { GatewayRequest } from "../../gateway/index.ts";
import { HOOK } from "../../programs/chart.ts";
import { type Generated, isSecretObject } from "./generated.ts";
import { prepareHook } from "./hooks.ts";
import {
  decodeRelease,
  hooksOf,
  INPUTS_ANNOTATION,
  objectsOf,
  type Release,
  type ReleaseSecret,
  type Revision,
  revisionIn,
  withRelease,
} from "./record.ts";
import type { Site } from "./site.ts";

export interface GuardOptions {
  /** The revisions before the run. */
  readonly history: readonly Revision[];
  /** What the new revision is made from. */
  readonly inputs?: string | undefined;
  /** Hears of the new revision once it has passed, and before any of it is written. */
  begin?(release: Release): Promise<Generated | undefined>;
}

export class Guard {
  /** Why the new revision was turned down. */
  refusal: Error | undefined;
  readonly #site: Site;
  readonly #options: GuardOptions;
  readonly #redactor: Redactor;
  #generated: Generated | undefined;

  constructor(site: Site, options: GuardOptions) {
    this.#site = site;
    this.#options = options;
    this.#redactor = new Redactor([site.name, site.namespace, site.blueprint.chart.name]);
  }

  readonly amend = async (request: GatewayRequest): Promise<unknown> => {
    const { verb, kind, namespace, name, body } = request;
    if (verb.startsWith("delete") || !isRecord(body)) return body;
    const revision =
      isSecret(kind) && namespace === this.#site.namespace ? revisionIn(name, this.#site.name) : undefined;
    if (revision !== undefined)
      return this.#record(body as unknown as ReleaseSecret, revision, verb === "create");
    const object = (this.#generated?.inBody(body, isSecret(kind) ? `${namespace}/${name}` : undefined) ??
      body) as UnknownObject;
    const isHook = verb === "create" && object.metadata?.annotations?.[HOOK] !== undefined;
    return isHook ? prepareHook(this.#site, request, object) : object;
  };

  /** A template can `lookup` a Secret, and print it in an error. */
  readonly observe = ({ kind }: GatewayRequest, reply: unknown): void => {
    if (!isSecret(kind) || !isRecord(reply)) return;
    for (const secret of (reply.items ?? [reply]) as SecretData[]) this.#redactor.hideSecret(secret);
  };

  /** Helm 3 quotes a whole object when its patch is refused. */
  redact(message: string): string {
    return this.#redactor.text(message).replace(/"(?:\{|map\[)(?:[^"\\]|\\.){200,}"/g, '"…"');
  }

  /** Throws unless all of a release was declared, and gives it with the generated values that it keeps. */
  async admit(release: Release): Promise<Release> {
    for (const object of this.#learn(release)) this.#site.kindOf(object);
    this.#generated = await this.#options.begin?.(release);
    const kept = this.#generated?.inRelease(release) ?? release;
    if (kept !== release) this.#learn(kept);
    return kept;
  }

  #learn(release: Release): UnknownObject[] {
    const objects = [...objectsOf(release), ...hooksOf(release)];
    for (const secret of objects.filter(isSecretObject)) this.#redactor.hideSecret(secret as SecretData);
    return objects;
  }

  /** Helm stores a revision before it runs a hook or touches an object, so refusing that refuses it all. */
  async #record(sent: ReleaseSecret, number: number, isNew: boolean): Promise<ReleaseSecret> {
    const earlier = this.#options.history.find((each) => each.number === number);
    let secret = sent;
    if (isNew) {
      const kept = await this.admit(decodeRelease(sent)).catch((error: unknown) => {
        const reason = error instanceof ReconcileError ? error.reason : "ReleaseRefused";
        this.refusal = new ReconcileError(reason, this.redact(messageOf(error)));
        throw this.refusal;
      });
      if (this.#generated) secret = withRelease(sent, kept);
    } else if (!earlier && this.#generated) {
      secret = withRelease(sent, this.#generated.inRelease(decodeRelease(sent)));
    } else if (earlier?.status === "failed" && sent.metadata.labels?.status === "superseded") {
      // A rollback that fails would make a failed revision look like one that had worked.
      const release = decodeRelease(sent);
      secret = withRelease(sent, { ...release, info: { ...release.info, status: "failed" } });
    } else if (sent.metadata.labels?.status === "uninstalling") this.#learn(decodeRelease(sent));
    // Helm writes each record whole, so the marks are set every time.
    const inputs = earlier ? earlier.inputs : this.#options.inputs;
    const labels = { ...secret.metadata.labels, ...this.#site.ctx.labels };
    const annotations = inputs === undefined ? undefined : { [INPUTS_ANNOTATION]: inputs };
    return { ...secret, metadata: { ...secret.metadata, labels, annotations } };
  }
}
