import { randomBytes } from "node:crypto";
import { Namespace } from "../../../kinds/index.ts";
import { stringifyJson } from "../../../wire/json.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import type { Tap } from "../../proxy/exchange.ts";
import { type FaultProxy, startProxy } from "../../proxy/proxy.ts";
import type { Confinement, Launcher } from "../subject/subject.ts";
import type { Live } from "./observer.ts";
import type { Stage } from "./stage.ts";
import { typeOf } from "./workloads.ts";

/** A place for one run at a time: a namespace, and a copy of the operator behind a proxy of its own. */
export interface Lane {
  readonly namespace: string;
  /** The scenario's namespace. If the lane's is another, the operator is shown no more than that one. */
  readonly standsFor: string;
  /** Whether the namespace is one of the scenario's objects, which each run makes and deletes. */
  readonly isOfScenario: boolean;
  readonly confinement: Confinement | undefined;
  readonly proxy: FaultProxy;
  readonly launcher: Launcher;
  tap?: Tap;
}

/** Where the scenario's objects are, as it is written. */
interface Extent {
  /** Its namespace, for which a lane's can stand. */
  readonly usual: string;
  /** Whether that Namespace is among them. */
  readonly makesUsual: boolean;
  /** The names of its namespaces and of its cluster-scoped objects. */
  readonly names: readonly string[];
}

/** CEL for a request in one of these namespaces, or for a cluster-scoped object with one of these names. */
function within(names: readonly string[]): string {
  const inNamespace = 'has(request.namespace) && request.namespace != ""';
  return `(${inNamespace} ? request.namespace : has(request.name) ? request.name : "") in ${stringifyJson(names)}`;
}

/** Hands out lanes: several at once while that is sound, and one after that. */
export class Lanes {
  /** Why runs take turns, if they do. */
  reason: string | undefined;
  readonly #stage: Stage;
  readonly #extent: Extent;
  readonly #made = new Map<string, Promise<Lane>>();
  readonly #waiting: (() => void)[] = [];
  #free: string[];
  #busy = 0;

  constructor(stage: Stage, extent: Extent, namespaces: readonly string[]) {
    this.#stage = stage;
    this.#extent = extent;
    this.#free = [...namespaces];
  }

  /** Makes the namespaces and the operator's account. `objects` are the scenario's. */
  static async open(stage: Stage, objects: readonly UnknownObject[]): Promise<Lanes> {
    const { cluster, subject, settings } = stage;
    const kinds = await Promise.all(objects.map((object) => stage.kindOf(object)));
    const inside = objects.filter((_, at) => kinds[at]?.namespaced);
    const named = [...new Set(inside.map(({ metadata }) => metadata?.namespace ?? "default"))];
    const outside = objects.filter((object) => !inside.includes(object));
    const names = [...new Set([...named, ...outside.map(({ metadata }) => metadata?.name ?? "")])];
    // A black box's roles are made beforehand, in namespaces that must exist by then.
    const makesUsual =
      subject.native &&
      names.length === 1 &&
      outside.length > 0 &&
      outside.every((object) => typeOf(object as Live) === "/Namespace");
    const usual = (makesUsual || named.length === 1 ? names[0] : undefined) ?? "default";
    const mentions = ({ metadata, ...rest }: UnknownObject): boolean =>
      new RegExp(`namespaces?":\\[?"${usual}"|\\.${usual}\\.svc`, "i").test(
        stringifyJson([rest, metadata?.annotations]),
      );
    const reason =
      subject.exclusive ??
      (outside.length > 0 && !makesUsual ? "the scenario has cluster-scoped objects" : undefined) ??
      (named.length > 1 || objects.some(mentions) ? "the scenario depends on its namespaces" : undefined);

    // With two at least, clean runs differ in whatever comes from the namespace's name.
    const count = reason ? 0 : Math.max(2, settings.parallel);
    const own = await Promise.all(
      Array.from({ length: count }, async () =>
        makesUsual ? `test-${randomBytes(5).toString("hex")}` : (await cluster.namespace()).name,
      ),
    );
    const declared = objects
      .filter(({ kind }) => kind === Namespace.kind)
      .map(({ metadata }) => metadata?.name);
    for (const name of named) if (!declared.includes(name)) await stage.ensureNamespace(name);
    stage.identity = await subject.identify({
      cluster,
      namespace: usual,
      standIns: own,
      ensureNamespace: (name) => stage.ensureNamespace(name),
      undo: (step) => stage.cleanup.add(step),
    });
    const lanes = new Lanes(stage, { usual, makesUsual, names }, own);
    if (reason) lanes.runAsWritten(reason);
    return lanes;
  }

  get width(): number {
    return this.reason ? 1 : this.#stage.settings.parallel;
  }

  get confines(): boolean {
    return !this.#free.includes(this.#extent.usual);
  }

  /** From now on, one run at a time, in the scenario's own namespaces and with the whole cluster in view. */
  runAsWritten(reason: string): void {
    this.reason = reason;
    this.#free = [this.#extent.usual];
  }

  async use<T>(work: (lane: Lane) => Promise<T>): Promise<T> {
    while (this.#busy >= this.width) await new Promise<void>((resolve) => this.#waiting.push(resolve));
    const namespace = this.#free.shift() ?? this.#extent.usual;
    this.#busy++;
    try {
      const lane = this.#made.get(namespace) ?? this.#stage.cleanup.during(() => this.#make(namespace));
      this.#made.set(namespace, lane);
      return await work(await lane);
    } finally {
      this.#busy--;
      this.#free.push(namespace);
      this.#waiting.shift()?.();
    }
  }

  async #make(namespace: string): Promise<Lane> {
    const { cluster, cleanup, identity, subject } = this.#stage;
    const proxy = await startProxy(cluster.config, {}, () => lane.tap);
    cleanup.add(() => proxy.stop());
    const { usual, makesUsual, names } = this.#extent;
    const byOperator = `"system:serviceaccounts:${identity.account?.namespace}" in request.userInfo.groups`;
    const condition = namespace === usual ? `${within(names)} || ${byOperator}` : within([namespace]);
    const confinement = await subject.confine?.(cluster, condition);
    const config = proxy.configFor(confinement?.account ?? identity.account ?? cluster.config);
    const launcher = await subject.launcher(
      subject.native ? config : { ...config, namespace },
      confinement?.webhooks,
    );
    cleanup.add(() => launcher.close());
    const lane: Lane = {
      namespace,
      standsFor: usual,
      isOfScenario: makesUsual && namespace !== usual,
      confinement,
      proxy,
      launcher,
    };
    return lane;
  }
}
