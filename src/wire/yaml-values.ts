import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
} from "yaml";
import { isRecord } from "./object.ts";
import { oneLine } from "./text.ts";
import { MAX_ALIASED_MIB, MAX_ALIASED_VALUES, MAX_DEPTH, type Refuse, TOO_DEEP } from "./yaml-limits.ts";
import { floatKey, type Resolved, resolvePlain } from "./yaml-scalars.ts";

/** What aliases have added to one input so far. */
export interface Expansion {
  values: number;
  characters: number;
}

type Target = Exclude<ParsedNode, Alias.Parsed>;

const STANDARD_TAG = "tag:yaml.org,2002:";

/** Turns one document's syntax tree into the values that kubectl would send. No two of them are shared. */
export class ValueBuilder {
  readonly #expansion: Expansion;
  readonly #refuse: Refuse;
  readonly #anchors = new Map<string, Target>();
  readonly #targets = new Map<Alias, Target>();
  readonly #open = new Set<Target>();
  /** The outermost alias being expanded. */
  #alias?: Alias.Parsed;

  constructor(expansion: Expansion, refuse: Refuse) {
    this.#expansion = expansion;
    this.#refuse = refuse;
  }

  value(node: ParsedNode | null, depth: number = 0): unknown {
    if (!node) return null;
    if (isAlias(node)) {
      const outer = this.#alias;
      this.#alias ??= node;
      const value = this.value(this.#follow(node), depth);
      this.#alias = outer;
      return value;
    }
    this.#visit(node);
    if (isScalar(node)) {
      const { value } = this.#scalar(node);
      if (typeof value !== "number" || Number.isFinite(value)) return value;
      return this.#refuse(node.range[0], `JSON has no ${node.source}: put it in quotes if it is text`);
    }
    if (depth >= MAX_DEPTH) this.#refuse((this.#alias ?? node).range[0], TOO_DEEP);
    this.#open.add(node);
    const value = isSeq(node)
      ? node.items.map((item) => this.value(item, depth + 1))
      : this.#map(node, depth);
    this.#open.delete(node);
    return value;
  }

  #visit(node: Target): void {
    if (this.#alias) this.#charge(node, this.#alias);
    else if (node.anchor) this.#anchors.set(node.anchor, node);
  }

  #charge(node: Target, alias: Alias.Parsed): void {
    const expansion = this.#expansion;
    expansion.values++;
    if (isScalar(node)) expansion.characters += node.source.length;
    if (expansion.values <= MAX_ALIASED_VALUES && expansion.characters <= MAX_ALIASED_MIB * 2 ** 20) return;
    this.#refuse(
      alias.range[0],
      `aliases expand to more than ${MAX_ALIASED_VALUES} values or ${MAX_ALIASED_MIB} MiB: use fewer`,
    );
  }

  #follow(alias: Alias.Parsed): Target {
    // An anchor's name can be used again, so an alias keeps the target that it had where it stands.
    const target = this.#targets.get(alias) ?? this.#anchors.get(alias.source);
    const name = oneLine(alias.source, 60);
    if (!target)
      this.#refuse(alias.range[0], `*${name} has no anchor: define &${name} above it, or quote it`);
    if (this.#open.has(target))
      this.#refuse(alias.range[0], `*${name} is inside its own anchor: move it out`);
    this.#targets.set(alias, target);
    return target;
  }

  #map(map: YAMLMap.Parsed, depth: number): Record<string, unknown> {
    const result: Record<string, unknown> = {};
    for (const { key, value } of map.items) {
      if (!isMergeKey(key)) {
        set(result, this.#key(key), this.value(value, depth + 1));
        continue;
      }
      const merged = this.value(value, depth);
      // In kubectl a merge overrides the keys above it, and within a list the first mapping wins.
      for (const source of isSeq(value) ? (merged as unknown[]).reverse() : [merged]) {
        if (!isRecord(source))
          this.#refuse(key.range[0], "<< takes a mapping or a list of mappings: give one");
        for (const [name, item] of Object.entries(source)) set(result, name, item);
      }
    }
    return result;
  }

  #key(key: ParsedNode): string {
    const node = isAlias(key) ? this.#follow(key) : key;
    if (!isScalar(node)) {
      const hint = isMap(node) ? "render {{ templates }} first, or put it in quotes" : "put it in quotes";
      return this.#refuse(key.range[0], `a key must be text: ${hint}`);
    }
    if (isAlias(key)) this.#charge(node, key);
    else this.#visit(node);
    const { type, value } = this.#scalar(node);
    if (type === "null") this.#refuse(key.range[0], "a key is empty or null: put it in quotes");
    return type === "float" ? floatKey(value) : String(value);
  }

  #scalar({ tag, type, source, range }: Scalar.Parsed): Resolved {
    if (!tag) return type === "PLAIN" ? resolvePlain(source) : { type: "str", value: source };
    const wanted = tag.startsWith(STANDARD_TAG) ? tag.slice(STANDARD_TAG.length) : "str";
    if (wanted === "binary") {
      if (!/^[A-Za-z\d+/\s]*(=\s*){0,2}$/.test(source))
        this.#refuse(range[0], "!!binary needs base64: encode it");
      return { type: "str", value: Buffer.from(source, "base64").toString() };
    }
    if (!["int", "float", "bool", "null"].includes(wanted)) return { type: "str", value: source };
    const resolved = resolvePlain(source);
    if (resolved.type === wanted) return resolved;
    if (resolved.type === "int" && wanted === "float")
      return { type: "float", value: Number(resolved.value) };
    return this.#refuse(range[0], `the value is no !!${wanted}: correct it, or remove the tag`);
  }
}

function isMergeKey(key: ParsedNode): boolean {
  if (!isScalar(key) || key.source !== "<<") return false;
  return key.tag ? key.tag === `${STANDARD_TAG}merge` : key.type === "PLAIN";
}

function set(object: Record<string, unknown>, key: string, value: unknown): void {
  if (key !== "__proto__") object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}
