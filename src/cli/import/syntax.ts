// The only ways in which a CRD's text enters TypeScript: as a literal, a comment, or letters and digits.

/** What ends a line for a compiler, or is invisible to someone who reviews the file. */
const UNSEEN = /[\p{Cc}\p{Cf}\p{Cs}\u2028\u2029]/gu;
const WIDTH = 110;

function escaped(text: string): string {
  return text.replace(UNSEEN, (found) =>
    found
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );
}

export function literal(value: string | number | boolean): string {
  return escaped(JSON.stringify(value));
}

export function propertyName(name: string): string {
  return /^[A-Za-z_$][\w$]*$/.test(name) ? name : literal(name);
}

/** "cert-manager.io" as "CertManagerIo". It is empty if the text has no ASCII letter or digit. */
export function pascalCase(text: string): string {
  return (text.match(/[A-Za-z0-9]+/g) ?? [])
    .map((word) => word.charAt(0).toUpperCase() + word.slice(1))
    .join("");
}

/** The same order on every machine, unlike `localeCompare`. */
export function byText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

export interface Doc {
  readonly text?: string;
  readonly tag?: { readonly name: "default" | "deprecated"; readonly text: string };
}

/** The lines of a doc comment; none if there is nothing to say. */
export function docComment({ text = "", tag }: Doc, indent: string = ""): string[] {
  const lines = [...inert(text), ...(tag ? [`@${tag.name} ${inert(tag.text).join(" ")}`.trimEnd()] : [])];
  if (lines.length === 0) return [];
  const single = `${indent}/** ${lines[0]} */`;
  if (lines.length === 1 && single.length <= WIDTH) return [single];
  const body = lines.flatMap((line) => wrapped(line, WIDTH - indent.length - 3));
  return [`${indent}/**`, ...body.map((line) => `${indent} * ${line}`.trimEnd()), `${indent} */`];
}

/** Lines that cannot end the comment, nor direct a tool as "@ts-nocheck" or a source map's address would. */
function inert(text: string): string[] {
  if (!text.trim()) return [];
  return text
    .trim()
    .split(/\r\n?|\n/)
    .map((line) =>
      escaped(line.replaceAll("\t", "  ").trimEnd())
        .replaceAll("*/", "*\\/")
        .replace(/(?<![A-Za-z0-9])@|#(?=\s*source)/g, "\\$&"),
    );
}

function wrapped(line: string, width: number): string[] {
  const lines: string[] = [];
  let current: string | undefined;
  for (const word of line.split(" ")) {
    if (current?.trim() && current.length + word.length >= width) {
      lines.push(current);
      current = undefined;
    }
    current = current === undefined ? word : `${current} ${word}`;
  }
  return [...lines, current ?? ""];
}
