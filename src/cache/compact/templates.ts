import type { Stored, StoredMeta } from "../../wire/object.ts";

/** A whole, frozen object that others are written against. It lives as long as one of them does. */
export interface Template {
  readonly number: number;
  readonly object: Stored;
  readonly weight: number;
  readonly family: Family;
  users: number;
}

/** Objects that are likely to resemble each other, such as one ReplicaSet's Pods. */
export interface Family {
  readonly name: string;
  template?: Template;
  /** The record of the member that was written last, which is the candidate for a new template. */
  latest: number;
  /** Bytes written since a candidate was last tried, and how many call for the next trial. */
  spent: number;
  patience: number;
}

/** About what a template costs on the heap, so a family gets one only once it has spent as much without. */
const FIRST_PATIENCE = 4096;
const MAX_PATIENCE = 65_536;
const MAX_WEIGHT = 8 * 2 ** 20;
/** With `MAX_WEIGHT`, this keeps a template's number within 16 bits. */
const MIN_WEIGHT = 1024;
const MAX_NEWCOMERS = 4096;

/** Which object to write each object against. A poor choice costs bytes, and never correctness. */
export class Templates {
  /** The family of every object whose own has no template. */
  readonly common: Family = newFamily("");
  readonly #established = new Map<string, Family>();
  readonly #newcomers = new Map<string, Family>();
  /** Number 0 stands for no template. */
  readonly #byNumber: (Template | undefined)[] = [undefined];
  #weight = 0;

  /** The bytes that the templates would take if they were written against nothing. */
  get weight(): number {
    return this.#weight;
  }

  at(number: number): Template | undefined {
    return this.#byNumber[number];
  }

  familyOf(metadata: StoredMeta): Family {
    const name = familyName(metadata);
    let family = this.#established.get(name) ?? this.#newcomers.get(name);
    if (family) return family;
    if (this.#newcomers.size >= MAX_NEWCOMERS) this.#newcomers.clear();
    family = newFamily(name);
    this.#newcomers.set(name, family);
    return family;
  }

  /** Whether it is time to try a candidate. Each trial makes the next one wait longer, until one succeeds. */
  takeTrial(family: Family): boolean {
    if (family.spent < family.patience) return false;
    family.spent = 0;
    family.patience = Math.min(2 * family.patience, MAX_PATIENCE);
    return true;
  }

  /** Makes the object its family's template, if there is room. */
  adopt(family: Family, object: Stored, size: number): Template | undefined {
    const weight = Math.max(size, MIN_WEIGHT);
    if (weight > MAX_WEIGHT / 16 || this.#weight + weight > MAX_WEIGHT) return undefined;
    const free = this.#byNumber.indexOf(undefined, 1);
    const number = free < 0 ? this.#byNumber.length : free;
    family.template = { number, object, weight, family, users: 0 };
    family.patience = 2 * FIRST_PATIENCE;
    this.#byNumber[number] = family.template;
    this.#weight += weight;
    if (family !== this.common) {
      this.#newcomers.delete(family.name);
      this.#established.set(family.name, family);
    }
    return family.template;
  }

  release(template: Template): void {
    if (--template.users > 0) return;
    const { family, number, weight } = template;
    this.#byNumber[number] = undefined;
    this.#weight -= weight;
    if (family.template !== template) return;
    family.template = undefined;
    if (family !== this.common) this.#established.delete(family.name);
  }
}

function newFamily(name: string): Family {
  return { name, template: undefined, latest: -1, spent: 0, patience: FIRST_PATIENCE };
}

/** Siblings' names differ in their last part: "web-5d4f-x7k2p", "db-0". Others, at best, in their namespace. */
function familyName({ generateName, name }: StoredMeta): string {
  const dash = name.lastIndexOf("-");
  return generateName ?? (dash < 0 ? name : name.slice(0, dash + 1));
}
