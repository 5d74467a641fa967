import type { Status } from "../../../client/errors.ts";
import { Namespace } from "../../../kinds/index.ts";
import { resourceName } from "../../../schema/kind.ts";
import { isRecord } from "../../../wire/object.ts";
import type { Detour, Tap } from "../../proxy/exchange.ts";
import { isWrite, type ProxiedRequest } from "../../proxy/request.ts";
import { titleOf } from "../judge/state.ts";
import { allowsEverywhere } from "../subject/permissions.ts";
import type { Lane } from "../world/lanes.ts";
import { type Address, idOf, type Live } from "../world/observer.ts";
import type { Stage } from "../world/stage.ts";
import { Ledger } from "./ledger.ts";
import type { Write } from "./recording.ts";

/** A write on its way, or one that has landed and whose reply is waiting. */
export interface Passing extends Pick<Write, "step" | "verb" | "kind" | "title" | "subresource"> {
  readonly request: ProxiedRequest;
  readonly address: Address;
}

/** Writes that are part of being an operator, and not of reconciling. */
const HOUSEKEEPING =
  /^(events(\.events\.k8s\.io)?|leases\.coordination\.k8s\.io|(cluster)?kopfpeerings\..*)$/;
const REGISTRATION = /^(admissionregistration|apiextensions)\.k8s\.io$/;
const DENIED =
  / cannot \w+ (resource|path) |attempting to grant RBAC|cannot set (blockOwnerDeletion|an ownerRef)/;
/** After this many, a write that is refused or waived is background noise. */
const NOISE = 3;

/** Everything that the proxy sees of one run, and so the judge of when the operator is quiet. */
export class Traffic implements Tap {
  readonly ledger: Ledger;
  readonly writes: Write[] = [];
  readonly leases = new Map<string, Address>();
  /** Counts what breaks the silence: a write, a change to an object, or a read that is no mere repeat. */
  stirs = 0;
  /** Since it was last started. */
  requests = 0;
  forbidden: { readonly about: string; readonly message: string } | undefined;
  strayed: string | undefined;
  mayReadStale = false;
  readonly watched = new Set<string>();
  beforeWrite: ((write: Passing) => unknown) | undefined;
  afterWrite: ((write: Passing) => unknown) | undefined;
  readonly #stage: Stage;
  readonly #lane: Lane;
  readonly #learns: boolean;
  readonly #pending = new Map<ProxiedRequest, (Passing & { readonly version?: string }) | undefined>();
  readonly #watches = new Set<ProxiedRequest>();
  readonly #reads = new Map<string, number>();
  readonly #repeats = new Map<string, number>();
  #stirredAt = performance.now();

  constructor(stage: Stage, lane: Lane, learns: boolean) {
    this.#stage = stage;
    this.#lane = lane;
    this.#learns = learns;
    this.ledger = new Ledger(stage, lane, (id) => this.#isNoise(id) || this.stir());
  }

  get isBusy(): boolean {
    const awaited = [...this.#pending.values()].some(
      (write) => !write || !this.#isNoise(idOf(write.address)),
    );
    return awaited || !this.ledger.isCurrent;
  }

  get watches(): number {
    return [...this.#watches].filter(({ open }) => open).length;
  }

  enter(step: number): void {
    this.ledger.step = step;
    this.#repeats.clear();
    this.stir();
  }

  stir(): void {
    this.stirs++;
    this.#stirredAt = performance.now();
    this.#reads.clear();
  }

  async before(request: ProxiedRequest): Promise<Detour | undefined> {
    const { verb, group = "", resource = "", subresource, namespace, name = "*", query } = request;
    const { namespace: home, standsFor } = this.#lane;
    this.requests++;
    const kind = verb && this.#stage.kindAt(group, resource);
    // A Namespace that the scenario makes counts as being inside itself.
    const isHomeKind = this.#lane.isOfScenario && group === "" && resource === Namespace.plural;
    const place = isHomeKind ? name : namespace;
    if (home !== standsFor && place === standsFor)
      this.strayed ??= `the operator asks for the namespace ${place}`;
    if (!isWrite(request)) {
      this.#read(request);
      if (verb === "list" && query.resourceVersion === "0") this.mayReadStale = true;
      if (query.sendInitialEvents && !this.#stage.subject.native) this.mayReadStale = true;
      if (isHomeKind && !request.name) {
        const fieldSelector = [query.fieldSelector, `metadata.name=${home}`].filter(Boolean).join();
        return { query: { fieldSelector } };
      }
      return kind?.namespaced ? this.#confined(request) : undefined;
    }
    if (!kind || query.dryRun || subresource === "token") return undefined;
    const address = { kind, namespace, name };
    const { account } = this.#stage.identity;
    if (
      this.#stage.subject.native &&
      ((namespace && namespace === account?.namespace) || this.#isRegistration(request))
    )
      return undefined;
    if (resource !== "events" && place !== home)
      this.strayed ??= `the operator writes ${titleOf(address, home)}`;
    if (HOUSEKEEPING.test(resourceName(kind))) return undefined;

    const title = titleOf(address, home);
    const passing = { request, address, step: this.ledger.step, verb, kind: kind.kind, title, subresource };
    this.#pending.set(request, passing);
    this.#learn(performance.now() - this.#stirredAt);
    await this.#stage.observer.follow(kind);
    this.#pending.set(request, {
      ...passing,
      version: this.#stage.observer.get(address)?.metadata.resourceVersion,
    });
    await this.beforeWrite?.(passing);
    return undefined;
  }

  async after(request: ProxiedRequest, reply: unknown): Promise<void> {
    const { verb, code = 0, group = "", resource = "", namespace } = request;
    const kind = this.#stage.kindAt(group, resource);
    const { metadata } = (isRecord(reply) && reply.kind !== "Status" ? reply : {}) as Partial<Live>;
    this.#stage.usage.note(request);
    if (code === 403) this.#noteRefusal(request, reply);
    if (verb === "watch" && code === 200) {
      this.#watches.add(request);
      this.watched.add(resourceName({ group, plural: resource }));
    }
    if (kind?.plural === "leases" && code === 201 && metadata)
      this.leases.set(metadata.name, { kind, namespace, name: metadata.name });

    const passing = this.#pending.get(request);
    if (!passing) return;
    const { step, kind: kindName, title, subresource, version } = passing;
    const address = { ...passing.address, name: metadata?.name ?? passing.address.name };
    const landed = code < 300;
    const idle = verb !== "delete" && version !== undefined && version === metadata?.resourceVersion;
    this.writes.push({
      step,
      verb: passing.verb,
      kind: kindName,
      title,
      subresource,
      code,
      idle,
      body: request.body,
    });
    if (landed) {
      const own = step < 0 || this.#stage.habits.own.has(title);
      if (own && this.#learns) this.#stage.habits.own.add(title);
      this.ledger.note(
        address,
        code !== 201 || subresource ? "other" : own ? "own" : "child",
        subresource === "status",
      );
      // The reply that removes an object may carry a version that no event will.
      const removed = verb === "delete" || (metadata?.deletionTimestamp && !metadata.finalizers?.length);
      this.ledger.expect(
        address.kind,
        removed || idle || this.#isNoise(idOf(address)) ? undefined : metadata,
      );
    }
    const id = landed ? idOf(address) : `${idOf(address)} ${code}`;
    if (!landed || this.#stage.muted.has("writes-stop"))
      this.#repeats.set(id, (this.#repeats.get(id) ?? 0) + 1);
    if (!this.#isNoise(id)) this.stir();
    if (landed) await this.afterWrite?.(passing);
  }

  done(request: ProxiedRequest): void {
    this.#pending.delete(request);
    this.#watches.delete(request);
  }

  #isNoise(id: string): boolean {
    return (this.#repeats.get(id) ?? 0) > NOISE;
  }

  #isRegistration({ group = "", name = "" }: ProxiedRequest): boolean {
    const { crds, name: operator } = this.#stage.subject;
    return (
      REGISTRATION.test(group) &&
      (name.includes(operator) || crds.some(({ metadata }) => metadata.name === name))
    );
  }

  /** An operator that polls is quiet once it has looked again and done nothing. */
  #read(request: ProxiedRequest): void {
    const { verb, path, query, group = "", resource = "" } = request;
    if (HOUSEKEEPING.test(resourceName({ group, plural: resource }))) return;
    const [key, now] = [`${verb} ${path} ${query.labelSelector} ${query.fieldSelector}`, performance.now()];
    const earlier = this.#reads.get(key);
    this.#reads.set(key, now);
    if (earlier !== undefined) return this.#learn(verb === "list" ? now - earlier : 0);
    this.stirs++;
    this.#stirredAt = now;
    if (verb !== "watch") this.#pending.set(request, undefined);
  }

  #learn(gap: number): void {
    const { habits, subject } = this.#stage;
    if (this.#learns && this.ledger.step >= 0 && !subject.native) habits.gap = Math.max(habits.gap, gap);
  }

  /** Narrows a read of all namespaces to the lane's, unless RBAC is to refuse it. */
  #confined(request: ProxiedRequest): Detour | undefined {
    const { namespace, standsFor } = this.#lane;
    const { grants } = this.#stage.identity;
    if (request.namespace || namespace === standsFor || (grants && !allowsEverywhere(grants, request)))
      return undefined;
    return { path: request.path.replace(/\/([^/]+)\/?$/, `/namespaces/${namespace}/$1`) };
  }

  #noteRefusal(
    { verb, group = "", resource, subresource, path, headers }: ProxiedRequest,
    reply: unknown,
  ): void {
    const message = String((reply as Partial<Status> | undefined)?.message);
    // Quotas, admission and a namespace that is going answer 403 too, and no role would help there.
    if (!DENIED.test(message)) return;
    // The roles of an account that the operator acts as are its user's business.
    if (headers["impersonate-user"] && !message.includes(" cannot impersonate ")) return;
    // After a 404, kubectl asks whether the namespace exists, only to word its error.
    if (verb === "get" && resource === "namespaces" && String(headers["user-agent"]).startsWith("kubectl"))
      return;
    const what = resource
      ? resourceName({ group, plural: resource }) + (subresource ? `/${subresource}` : "")
      : path;
    const plain = message
      .replace(/User "[^"]*"/i, "the operator")
      .replaceAll(this.#lane.namespace, this.#lane.standsFor);
    this.forbidden ??= { about: `${verb ?? "get"} ${what}`, message: plain };
  }
}
