import { SetpointError } from "./errors.ts";

/** A file's text without its byte order mark. It may be UTF-8 or, as PowerShell saves it, UTF-16. */
export function decodeText(input: string | Uint8Array, source: string): string {
  if (typeof input === "string") return input.replace(/^\uFEFF/, "");
  const encoding = encodingOf(input);
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(input);
  } catch {
    const lossy = new TextDecoder(encoding).decode(input);
    const line = lineAt(lossy, lossy.indexOf("\uFFFD"));
    throw new SetpointError(`${source}:${line}: this is not ${encoding} text: save the file as UTF-8.`);
  }
}

export function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return "UTF-16LE";
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return "UTF-16BE";
  return "UTF-8";
}

/** The number, from 1, of the line that holds this offset. */
export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf("\n"); at >= 0 && at < offset; at = text.indexOf("\n", at + 1)) line++;
  return line;
}

/** Someone else's text, made fit for a one-line message: no line breaks or terminal controls, and not long. */
export function oneLine(text: string, limit: number = 300): string {
  const line = text.replace(/[\s\p{Cc}]+/gu, " ").trim();
  return line.length > limit ? `${line.slice(0, limit)}…` : line;
}

/** The word as a shell must be given it. */
export function shellWord(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
