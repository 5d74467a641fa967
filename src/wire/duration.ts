import { SetpointError } from "./errors.ts";

/** Milliseconds, or a Go duration such as "30s" or "1h30m". */
export type Duration = number | string;

const UNITS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  μs: 1e-3,
  ms: 1,
  s: 1e3,
  m: 60e3,
  h: 3600e3,
};

/** The length of a duration in milliseconds. */
export function milliseconds(duration: Duration): number {
  const length = typeof duration === "string" ? parse(duration) : duration;
  if (Number.isFinite(length)) return length;
  const shown = typeof duration === "string" ? JSON.stringify(duration) : String(duration);
  throw new SetpointError(`${shown} is not a duration: give milliseconds, or text such as "30s" or "1h30m".`);
}

function parse(text: string): number {
  const body = text.replace(/^[-+]/, "");
  if (body === "0") return 0;
  let total = 0;
  let read = 0;
  for (const [part, amount, unit = ""] of body.matchAll(
    /(\d+(?:\.\d*)?|\.\d+)(ns|[u\u00b5\u03bcm]s|[smh])/gy,
  )) {
    total += Number(amount) * (UNITS[unit] ?? Number.NaN);
    read += part.length;
  }
  if (read === 0 || read < body.length) return Number.NaN;
  return text.startsWith("-") ? -total : total;
}
