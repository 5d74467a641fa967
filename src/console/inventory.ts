// A summary of every custom resource that the user may list, kept up to date by watches.
import type { Client } from "../client/api.ts";
import { isApiError } from "../client/errors.ts";
import { CustomResourceDefinition } from "../kinds/index.ts";
import { operatorOfDefinition } from "../metering/definitions.ts";
import { readiness } from "../runtime/readiness.ts";
import { kind as declared, type Kind, resourceName } from "../schema/kind.ts";
import { followList } from "../stateful/follow.ts";
import { messageOf } from "../wire/errors.ts";
import { isRecord, type Stored } from "../wire/object.ts";
import { oneLine } from "../wire/text.ts";
import type { Summary } from "./model.ts";
import { type Parentage, parentageOf } from "./tree.ts";

export interface Item extends Parentage {
  readonly summary: Summary;
  /** What a search looks in. */
  readonly text: string;
}

export interface Shelf {
  readonly kind: Kind;
  /** As its CRD tells. */
  readonly installer: string;
  readonly items: Map<string, Item>;
  readonly stop: AbortController;
  problem?: string;
}

export function summaryOf(kind: Kind, object: Stored): Summary {
  const { name, namespace, creationTimestamp: created, annotations } = object.metadata;
  const { status } = object as { status?: unknown };
  const { state, message } = readiness({ ...object, apiVersion: kind.apiVersion, kind: kind.kind });
  const conditions =
    isRecord(status) && Array.isArray(status.conditions) ? status.conditions.filter(isRecord) : [];
  // kstatus takes silence for health, which a person would not.
  const isSilent =
    state === "ready" && kind.group.includes(".") && !conditions.some(({ type }) => type === "Ready");
  const isAvailable = conditions.find(({ type }) => type === "Available")?.status;
  const told = isAvailable === undefined ? "unknown" : isAvailable === "True" ? "ready" : "progressing";
  const health = annotations?.["setpoint.dev/paused"] === "true" ? "paused" : isSilent ? told : state;
  const phase = isRecord(status) && typeof status.phase === "string" ? status.phase : "";
  const said = isSilent ? phase : state === "ready" ? "" : message;
  return {
    type: resourceName(kind),
    kind: kind.kind,
    namespace,
    name,
    health,
    message: oneLine(said, 300),
    created,
  };
}

export class Inventory {
  readonly shelves = new Map<string, Shelf>();
  /** By topic. */
  readonly notes = new Map<string, string>();
  readonly #client: Client;
  readonly #changed: () => void;
  readonly #signal: AbortSignal;

  constructor(client: Client, changed: () => void, signal: AbortSignal) {
    this.#client = client;
    this.#changed = changed;
    this.#signal = signal;
  }

  /** Resolves once it knows the kinds, and throws if the cluster does not answer. */
  async start(): Promise<void> {
    const [client, signal] = [this.#client, this.#signal];
    const discovered = await client.discover();
    if (!(await this.#mayList(CustomResourceDefinition))) {
      const custom = discovered.filter(
        ({ group, verbs }) => group.includes(".") && !group.endsWith(".k8s.io") && verbs.includes("watch"),
      );
      for (const kind of custom) this.#open(kind, kind.group);
      return;
    }
    const changed = ({ metadata, spec, status }: Stored<CustomResourceDefinition>): void => {
      const version =
        spec.versions.find(({ served, storage }) => served && storage) ??
        spec.versions.find(({ served }) => served);
      if (
        !version ||
        !status?.conditions?.some((each) => each.type === "Established" && each.status === "True")
      )
        return;
      const where = {
        apiVersion: `${spec.group}/${version.name}`,
        ...spec.names,
        namespaced: spec.scope === "Namespaced",
      };
      this.#open(declared(where), operatorOfDefinition(metadata));
    };
    await new Promise<void>((resolve) => {
      const listed = (all: readonly Stored<CustomResourceDefinition>[]): void => {
        for (const type of this.shelves.keys())
          if (!all.some(({ metadata }) => metadata.name === type)) this.#close(type);
        all.forEach(changed);
        this.notes.delete("cluster");
        this.#changed();
        resolve();
      };
      const complain = (error: unknown): void => {
        if (!isApiError(error, 410))
          this.notes.set("cluster", `What is shown may be out of date: ${messageOf(error)}`);
        this.#changed();
        resolve();
      };
      const deleted = ({ metadata }: Stored): void => this.#close(metadata.name);
      void followList(
        client,
        CustomResourceDefinition,
        {},
        { listed, changed, deleted },
        { signal, complain },
      );
    });
  }

  /** It lists nothing: the server checks the right before it matches the name. */
  #mayList(kind: Kind, allNamespaces = true): Promise<boolean> {
    return this.#client.list(kind, { allNamespaces, fields: "metadata.name=.", metadataOnly: true }).then(
      () => true,
      (error: unknown) => !isApiError(error, 403),
    );
  }

  #close(type: string): void {
    this.shelves.get(type)?.stop.abort();
    this.shelves.delete(type);
    this.#changed();
  }

  #open(kind: Kind, installer: string): void {
    const type = resourceName(kind);
    const old = this.shelves.get(type);
    if (old?.kind.apiVersion === kind.apiVersion && old.installer === installer) return;
    this.#close(type);
    const shelf: Shelf = { kind, installer, items: new Map(), stop: new AbortController() };
    this.shelves.set(type, shelf);
    void this.#follow(shelf);
  }

  async #follow(shelf: Shelf): Promise<void> {
    const { kind, items, stop } = shelf;
    const allNamespaces = await this.#mayList(kind);
    if (!allNamespaces) {
      const isHere = kind.namespaced && (await this.#mayList(kind, false));
      if (isHere)
        this.notes.set(
          "scope",
          `You may not list some kinds in every namespace, so they are shown for ${this.#client.namespace} only.`,
        );
      else shelf.problem = "You may not list these.";
      this.#changed();
      if (!isHere) return;
    }
    const changed = (object: Stored): void => {
      const summary = summaryOf(kind, object);
      const labels = Object.entries(object.metadata.labels ?? {}).map((pair) => pair.join("="));
      const text = [summary.kind, `${summary.namespace ?? ""}/${summary.name}`, summary.message, ...labels]
        .join(" ")
        .toLowerCase();
      items.set(object.metadata.uid, { summary, text, ...parentageOf(kind, object) });
      this.#changed();
    };
    const listed = (all: readonly Stored[]): void => {
      items.clear();
      shelf.problem = undefined;
      all.forEach(changed);
      this.#changed();
    };
    const deleted = ({ metadata }: Stored): void => {
      items.delete(metadata.uid);
      this.#changed();
    };
    const complain = (error: unknown): void => {
      if (!isApiError(error, 410)) shelf.problem = messageOf(error);
      this.#changed();
    };
    await followList(
      this.#client,
      kind,
      { allNamespaces },
      { listed, changed, deleted },
      { signal: AbortSignal.any([this.#signal, stop.signal]), complain },
    );
  }
}
