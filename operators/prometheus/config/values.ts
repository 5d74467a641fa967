// Prometheus's durations, sizes and names.
import { quote, refuse } from "./refusal.ts";
import type { Translation } from "./translation.ts";

const DURATION = /^(?:(\d+)y)?(?:(\d+)w)?(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m)?(?:(\d+)s)?(?:(\d+)ms)?$/;
const DAY = 86_400_000;
const UNITS = [365 * DAY, 7 * DAY, DAY, 3_600_000, 60_000, 1000, 1];
const SIZE = /^(\d*\.?\d+)(?:([KMGTPE])i?)?B$/;

/** In milliseconds. Prometheus takes zero for "not set", and so does this. */
export function durationOf(text: string | undefined, at: string): number | undefined {
  if (!text || text === "0") return undefined;
  const parts =
    DURATION.exec(text) ??
    refuse("InvalidField", at, `is ${quote(text)}: use a duration such as 30s or 1h30m`);
  const total = UNITS.reduce((sum, unit, index) => sum + unit * Number(parts[index + 1] ?? 0), 0);
  if (total > 100 * 365 * DAY) refuse("InvalidField", at, "is over 100 years");
  return total || undefined;
}

export function durationText(milliseconds: number | undefined): string | undefined {
  if (milliseconds === undefined) return undefined;
  return milliseconds % 1000 === 0 ? `${milliseconds / 1000}s` : `${milliseconds}ms`;
}

/** How often to scrape or evaluate, no more often than a tenant may. */
export function intervalOf(text: string | undefined, at: string, work: Translation): number | undefined {
  const asked = durationOf(text, at);
  const least = (work.policy.confined?.limits.minIntervalSeconds ?? 0) * 1000;
  if (asked === undefined || asked >= least) return asked;
  work.warn(at, `is raised to this Prometheus's minimum of ${durationText(least)}`);
  return least;
}

/** In bytes. To Prometheus, KB and KiB are both 1024. */
export function sizeOf(text: string | undefined, at: string): number | undefined {
  if (!text || text === "0") return undefined;
  const [, number, prefix = " "] =
    (text.length < 30 && SIZE.exec(text)) ||
    refuse("InvalidField", at, `is ${quote(text)}: use a size such as 10MB`);
  const bytes = Math.ceil(Number(number) * 1024 ** " KMGTPE".indexOf(prefix));
  return Math.min(bytes, Number.MAX_SAFE_INTEGER) || undefined;
}

export function isLabelName(name: string, work: Translation): boolean {
  return work.has("3.0") ? name !== "" : /^[a-zA-Z_]\w*$/.test(name);
}

/** Undefined for an empty list or map, which would only lengthen the configuration. */
export function filled<T extends object>(value: T | undefined): T | undefined {
  return value && Object.values(value).some((each) => each !== undefined) ? value : undefined;
}
