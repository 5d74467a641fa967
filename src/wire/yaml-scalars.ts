/** A plain scalar's meaning. A float is told from an integer because it makes a different key. */
export type Resolved =
  | { readonly type: "str"; readonly value: string }
  | { readonly type: "bool"; readonly value: boolean }
  | { readonly type: "null"; readonly value: null }
  | { readonly type: "int"; readonly value: number | bigint }
  | { readonly type: "float"; readonly value: number };

const TRUE = /^(y|Y|yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(n|N|no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const NULL = /^(|~|null|Null|NULL)$/;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;
const INTEGER = /^([-+]?)(0x[\da-f]{1,99}|0b[01]{1,99}|0o?[0-7]{1,99}|[1-9]\d{0,19}|0)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const INT64 = 2n ** 63n;

/** What kubectl makes of an unquoted scalar: YAML 1.1 with Go's numbers, and no dates or base 60. */
export function resolvePlain(text: string): Resolved {
  if (NULL.test(text)) return { type: "null", value: null };
  if (TRUE.test(text)) return { type: "bool", value: true };
  if (FALSE.test(text)) return { type: "bool", value: false };
  return (/^[-+.\d]/.test(text) ? resolveNumber(text) : undefined) ?? { type: "str", value: text };
}

function resolveNumber(text: string): Resolved | undefined {
  if (NOT_FINITE.test(text)) return { type: "float", value: Number(text.replace(/\.inf/i, "Infinity")) };
  // After a leading point, an underscore must stand between digits. Elsewhere it may stand anywhere.
  if (text.startsWith(".") && /\D_|_(\D|$)/.test(text)) return undefined;
  const bare = text.replaceAll("_", "");
  const [, sign, digits] = INTEGER.exec(bare.replace(/^0b([-+])/, "$10b")) ?? [];
  if (digits) {
    const size = BigInt(digits.replace(/^0(?=\d)/, "0o"));
    const value = sign === "-" ? -size : size;
    if (value >= -INT64 && value < INT64) {
      return { type: "int", value: Number.isSafeInteger(Number(value)) ? Number(value) : value };
    }
    // Kubernetes has no unsigned 64-bit integer, so kubectl rounds it.
    if (!sign && value < 2n * INT64) return { type: "int", value: Number(value) };
  }
  return FLOAT.test(bare) && Number.isFinite(Number(bare))
    ? { type: "float", value: Number(bare) }
    : undefined;
}

/** The text that kubectl gives a float that is used as a key: Go's shortest form at 32 bits. */
export function floatKey(value: number): string {
  const single = Math.fround(value);
  if (Number.isNaN(single)) return ".nan";
  if (!Number.isFinite(single)) return single > 0 ? ".inf" : "-.inf";
  if (Object.is(single, -0)) return "-0";
  let precision = 1;
  while (Math.fround(Number(single.toPrecision(precision))) !== single) precision++;
  const shortest = Number(single.toPrecision(precision));
  const scientific = shortest.toExponential();
  const exponent = Number(scientific.split("e")[1]);
  return exponent < -4 || exponent >= 6 ? scientific.replace(/e([-+])(\d)$/, "e$10$2") : String(shortest);
}
