import { Secret } from "../../../kinds/index.ts";
import type { Context } from "../../../runtime/context.ts";
import { ReconcileError } from "../../../runtime/outcome.ts";
import { stringifyJson } from "../../../wire/json.ts";
import { digest } from "../../../wire/names.ts";
import type { ObjectMeta, Stored, UnknownObject } from "../../../wire/object.ts";
import { plainJson } from "../../../wire/plain-json.ts";
import { oneLine } from "../../../wire/text.ts";
import type { EngineKind, EngineObject } from "../../files/index.ts";
import type { GatewayAccess } from "../../gateway/index.ts";
import type { Chart } from "../chart/chart.ts";
import type { Override } from "../overrides.ts";
import type { Helm } from "./helm.ts";
import { decodeRelease, historyLabels, historyOf, type Release, type Revision } from "./record.ts";

/** One watch: what all of its releases share. */
export interface Blueprint {
  readonly kind: EngineKind;
  readonly chart: Chart;
  readonly overrides: readonly Override[];
  /** What a release may hold. */
  readonly kinds: readonly EngineKind[];
  readonly otherNamespaces: "all" | readonly string[];
  /** What helm may ask for. */
  readonly access: readonly GatewayAccess[];
  /** For one hook, in milliseconds. */
  readonly timeout: number;
  readonly period: number;
  readonly keepsGenerated: boolean;
  readonly helm: Helm;
}

export const SDK = "helm.sdk.operatorframework.io/";
/** The reason for a kind or a namespace that a chart may not reach. */
export const NOT_DECLARED = "NotDeclared";

/** One resource's release, for one reconcile. */
export class Site {
  readonly blueprint: Blueprint;
  readonly parent: Stored<EngineObject>;
  readonly ctx: Context<EngineKind>;
  readonly name: string;
  readonly namespace: string;
  /** Changes only with the chart, the spec or the overrides. */
  readonly inputs: string;

  constructor(blueprint: Blueprint, parent: Stored<EngineObject>, ctx: Context<EngineKind>) {
    this.blueprint = blueprint;
    this.parent = parent;
    this.ctx = ctx;
    this.name = parent.metadata.name;
    this.namespace = parent.metadata.namespace ?? "";
    const overrides = blueprint.overrides.map(({ key, text }) => [key, text]);
    this.inputs = digest(
      stringifyJson([blueprint.chart.digest, plainJson(parent.spec ?? {}, "spec"), overrides]),
      20,
    );
  }

  /** Whether one of Operator SDK's annotations is on. */
  asks(annotation: string): boolean {
    return /^(1|t|true)$/i.test(this.parent.metadata.annotations?.[SDK + annotation] ?? "");
  }

  /** From the cache, so that a change to the release wakes its resource. */
  async history(): Promise<Revision[]> {
    return historyOf(await this.ctx.list(Secret, { labels: historyLabels(this.name) }), this.name);
  }

  async liveHistory(): Promise<Revision[]> {
    const { items } = await this.ctx.client.list(Secret, {
      labels: historyLabels(this.name),
      metadataOnly: true,
    });
    return historyOf(items, this.name);
  }

  async read({ metadata }: Revision): Promise<Release> {
    return decodeRelease(await this.ctx.client.get(Secret, metadata.name));
  }

  /** The kind of a rendered object. It throws unless the object's kind and namespace were declared. */
  kindOf(object: UnknownObject): EngineKind {
    const { kinds, otherNamespaces: others } = this.blueprint;
    const title = oneLine(`${object.kind} "${object.metadata?.name ?? ""}"`, 200);
    const kind = kinds.find((each) => each.apiVersion === object.apiVersion && each.kind === object.kind);
    if (!kind) {
      const message = `The chart renders ${title} of ${oneLine(object.apiVersion, 100)}, a kind that is not declared: add it to "owns" in setpoint.yaml.`;
      throw new ReconcileError(NOT_DECLARED, message);
    }
    const namespace = (kind.namespaced && object.metadata?.namespace) || this.namespace;
    if (namespace === this.namespace || others === "all" || others.includes(namespace)) return kind;
    const message = `The chart puts ${title} in namespace "${oneLine(namespace, 100)}", which is not declared: add it to "otherNamespaces" in setpoint.yaml.`;
    throw new ReconcileError(NOT_DECLARED, message);
  }

  /** The object that stands where a rendered one belongs. */
  async find(object: UnknownObject): Promise<Stored<EngineObject> | undefined> {
    const { name = "", namespace } = object.metadata ?? {};
    return this.ctx.client.find(this.kindOf(object), name, { namespace: namespace || undefined });
  }

  /** The marks by which Helm knows a release's objects. */
  get helmMarks(): Required<Pick<ObjectMeta, "labels" | "annotations">> {
    return {
      labels: { "app.kubernetes.io/managed-by": "Helm" },
      annotations: {
        "meta.helm.sh/release-name": this.name,
        "meta.helm.sh/release-namespace": this.namespace,
      },
    };
  }

  isInRelease({ annotations }: ObjectMeta): boolean {
    return Object.entries(this.helmMarks.annotations).every(([key, value]) => annotations?.[key] === value);
  }

  /** Whether a resource of this kind and name wrote it. */
  isLabelled({ labels }: ObjectMeta): boolean {
    return Object.entries(this.ctx.labels).every(([key, value]) => labels?.[key] === value);
  }
}
