export interface SourceMapJson {
  readonly sources: readonly string[];
  readonly names: readonly string[];
  readonly mappings: string;
}

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const CONTINUES = 32;

/**
 * Keeps only the lines of the sources that are not `exact`. Node decodes the whole map for the first stack
 * trace, and keeps it: with every column of every package, that would take some 40 MB.
 */
export function thinned(map: SourceMapJson, exact: (source: string) => boolean): SourceMapJson {
  const whole = map.sources.map(exact);
  const names = new Map<string, number>();
  // A segment is its column, then the source, line, column and name that it comes from, each as a difference.
  const [read, written] = [
    [0, 0, 0, 0, 0],
    [0, 0, 0, 0, 0],
  ];
  const lines = map.mappings.split(";").map((line) => {
    [read[0], written[0]] = [0, 0];
    const kept: string[] = [];
    for (const segment of line.split(",").filter(Boolean)) {
      const fields = decode(segment).map((difference, at) => (read[at] ?? 0) + difference);
      read.splice(0, fields.length, ...fields);
      const [, source = 0, sourceLine, , name] = fields;
      if (!whole[source] && kept.length > 0 && source === written[1] && sourceLine === written[2]) continue;
      fields.splice(4);
      if (whole[source] && name !== undefined) {
        const text = map.names[name] ?? "";
        names.set(text, names.get(text) ?? names.size);
        fields.push(names.get(text) ?? 0);
      }
      kept.push(fields.map((field, at) => encode(field - (written[at] ?? 0))).join(""));
      written.splice(0, fields.length, ...fields);
    }
    return kept.join(",");
  });
  return { ...map, names: [...names.keys()], mappings: lines.join(";") };
}

function decode(segment: string): number[] {
  const numbers: number[] = [];
  let [value, shift] = [0, 0];
  for (const character of segment) {
    const digit = DIGITS.indexOf(character);
    value += (digit % CONTINUES) << shift;
    shift += 5;
    if (digit >= CONTINUES) continue;
    numbers.push(value & 1 ? -(value >> 1) : value >> 1);
    [value, shift] = [0, 0];
  }
  return numbers;
}

function encode(number: number): string {
  let rest = Math.abs(number) * 2 + (number < 0 ? 1 : 0);
  let text = "";
  for (; rest >= CONTINUES; rest >>= 5) text += DIGITS.charAt(CONTINUES + (rest % CONTINUES));
  return text + DIGITS.charAt(rest);
}
