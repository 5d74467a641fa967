// What can be told from a template without running it.
import { lineAt } from "../../../wire/text.ts";

export interface Mention {
  readonly name: string;
  readonly line: number;
}

export interface Survey {
  readonly parameters: readonly Mention[];
  /** It takes `.Params` or `$` as a whole, so it may use any. */
  readonly anyParameter: boolean;
  readonly pipes: readonly Mention[];
  /** The fields that it surely takes from the context, such as `Name`. */
  readonly fields: readonly Mention[];
  /** It gives a name to a template, which another file may use for its own. */
  readonly defines: boolean;
  /** The line where it calls `tpl`, which would run a value as a template. */
  readonly evaluates?: number;
  /** It may take a value apart at its commas. */
  readonly splits: boolean;
  /** Each kind that is spelled out, with the apiVersions that its document spells out. */
  readonly kinds: readonly (Mention & { readonly apiVersions: readonly string[] })[];
}

interface Action {
  /** Without its strings and comments. */
  readonly code: string;
  readonly start: number;
  readonly end: number;
}

/** An unclosed one is left for helm to refuse. */
function* actionsIn(text: string): Generator<Action> {
  const token = /\}\}|"(?:[^"\\\n]|\\.)*"?|`[^`]*`?|'(?:[^'\\\n]|\\.)*'?|\/\*[\s\S]*?(?:\*\/|$)/g;
  for (let start = text.indexOf("{{"); start >= 0; start = text.indexOf("{{", token.lastIndex)) {
    token.lastIndex = start + 2;
    let code = "";
    for (let closed = false; !closed; ) {
      const from = token.lastIndex;
      const match = token.exec(text);
      if (!match) return;
      code += `${text.slice(from, match.index)} `;
      closed = match[0] === "}}";
    }
    yield { code, start, end: token.lastIndex };
  }
}

function fieldsIn(text: string, actions: readonly Action[]): Mention[] {
  const first = new Map<string, Mention>();
  // For each open block, whether the dot and `$` are still the context.
  const blocks = [{ dot: true, dollar: true }];
  for (const { code, start } of actions) {
    const { dot, dollar } = blocks.at(-1) ?? {};
    for (const [, root, name = ""] of code.matchAll(/(?<![\w)$])(\$?)\.([A-Za-z_]\w*)/g))
      if ((root ? dollar : dot) && !first.has(name)) first.set(name, { name, line: lineAt(text, start) });
    const [, otherwise, word] = /^[-\s]*(else\s+)?(if|range|with|define|block|end)\b/.exec(code) ?? [];
    if (otherwise || word === "end") blocks.pop();
    if (word && word !== "end")
      blocks.push({ dot: !!dot && word === "if", dollar: !!dollar && word !== "define" && word !== "block" });
  }
  return [...first.values()];
}

function kindsIn(yaml: string): Survey["kinds"] {
  const documents: { key: string; indent: number; value?: string; line: number }[][] = [[]];
  for (const [index, text] of yaml.split("\n").entries()) {
    if (/^---(\s|$)/.test(text)) documents.push([]);
    const [, indent = "", key, rest = ""] = /^( *)["']?(apiVersion|kind)["']? *:(.*)/.exec(text) ?? [];
    const value = /^ +["']?([\w./-]+)["']?\s*(#.*)?$/.exec(rest)?.[1];
    if (key) documents.at(-1)?.push({ key, indent: indent.length, value, line: index + 1 });
  }
  return documents.flatMap((fields) => {
    const top = fields.reduce((least, { indent }) => Math.min(least, indent), Infinity);
    const spelled = (wanted: string): Mention[] =>
      fields.flatMap(({ key, indent, value, line }) =>
        key === wanted && indent === top && value ? [{ name: value, line }] : [],
      );
    const apiVersions = spelled("apiVersion").map(({ name }) => name);
    return spelled("kind").map((kind) => ({ ...kind, apiVersions }));
  });
}

/** It only looks: helm alone parses and runs templates. */
export function surveyOf(text: string): Survey {
  const actions = [...actionsIn(text)];
  const mentions = (root: string): Mention[] => {
    const pattern = new RegExp(`(?<![\\w)])\\.${root}\\.(\\w+)`, "g");
    const first = new Map<string, Mention>();
    for (const { code, start } of actions) {
      for (const [, name = ""] of code.matchAll(pattern))
        if (!first.has(name)) first.set(name, { name, line: lineAt(text, start) });
    }
    return [...first.values()];
  };
  const has = (pattern: RegExp): number | undefined => actions.find(({ code }) => pattern.test(code))?.start;
  const evaluates = has(/(?<![\w.$])tpl(?!\w)/);
  // An action leaves its line breaks, and a mark if it stands in a value.
  let yaml = "";
  let copied = 0;
  for (const { code, start, end } of actions) {
    const silent = /^[-\s]*((if|else|end|range|with)\b|$)/.test(code);
    yaml += text.slice(copied, start) + (silent ? "" : "{}") + text.slice(start, end).replace(/[^\n]/g, "");
    copied = end;
  }
  return {
    parameters: mentions("Params"),
    anyParameter: has(/\.Params(?![\w.])|\$(?![\w.])/) !== undefined,
    pipes: mentions("Pipes"),
    // These functions can add to the context.
    fields: has(/(?<![\w.$])(set|(mustM|m)erge\w*)\b/) === undefined ? fieldsIn(text, actions) : [],
    defines: has(/^[-\s]*(define|block)\b/) !== undefined,
    evaluates: evaluates === undefined ? undefined : lineAt(text, evaluates),
    splits: has(/(?<![\w.$])(split\w*|replace|(mustR|r)egex\w+)/) !== undefined,
    kinds: kindsIn(yaml + text.slice(copied)),
  };
}
