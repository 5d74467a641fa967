import type { Change } from "../cache/mirror.ts";
import { keyOf } from "../cache/store.ts";
import { type Kind, resourceName } from "../schema/kind.ts";
import type { Stored } from "../wire/object.ts";
import { anchorOf, type Requirement, satisfies } from "../wire/selector.ts";

type Selectors = (readonly Requirement[])[];

/** Who read what. Reads are filed under topics, so a change costs a few lookups however many readers there are. */
export class Subscriptions {
  readonly #readers = new Map<string, Map<string, Selectors>>();
  readonly #topics = new Map<string, string[]>();
  readonly #listedKinds = new Set<string>();

  toObject(reader: string, kind: Kind, name: { readonly namespace?: string; readonly name: string }): void {
    this.#add(reader, `${resourceName(kind)} object ${keyOf(name)}`, []);
  }

  /** No namespace means all of them. */
  toList(reader: string, kind: Kind, namespace: string | undefined, selector: readonly Requirement[]): void {
    this.#listedKinds.add(resourceName(kind));
    this.#add(
      reader,
      `${resourceName(kind)} list ${namespace ?? ""} ${anchorOf(selector)?.join("=") ?? ""}`,
      selector,
    );
  }

  clear(reader: string): void {
    for (const topic of this.#topics.get(reader) ?? []) {
      const readers = this.#readers.get(topic);
      readers?.delete(reader);
      if (readers?.size === 0) this.#readers.delete(topic);
    }
    this.#topics.delete(reader);
  }

  /** Those who read the object, or a list that it is in or has just left. */
  readersOf(kind: Kind, { object, previous }: Change): Set<string> {
    const resource = resourceName(kind);
    const found = new Set(this.#readers.get(`${resource} object ${keyOf(object.metadata)}`)?.keys());
    if (!this.#listedKinds.has(resource)) return found;
    for (const state of previous ? [object, previous] : [object]) {
      for (const topic of listTopics(resource, state)) {
        for (const [reader, selectors] of this.#readers.get(topic) ?? []) {
          if (selectors.some((selector) => satisfies(state.metadata.labels, selector))) found.add(reader);
        }
      }
    }
    return found;
  }

  #add(reader: string, topic: string, selector: readonly Requirement[]): void {
    const readers = this.#readers.get(topic) ?? new Map<string, Selectors>();
    this.#readers.set(topic, readers);
    const selectors = readers.get(reader);
    if (selectors) {
      selectors.push(selector);
      return;
    }
    readers.set(reader, [selector]);
    const topics = this.#topics.get(reader);
    if (topics) topics.push(topic);
    else this.#topics.set(reader, [topic]);
  }
}

function listTopics(resource: string, { metadata: { namespace, labels = {} } }: Stored): string[] {
  const anchors = ["", ...Object.entries(labels).map((label) => label.join("="))];
  const places = namespace ? ["", namespace] : [""];
  return places.flatMap((place) => anchors.map((anchor) => `${resource} list ${place} ${anchor}`));
}
