import { hash } from "node:crypto";

const LABEL_VALUE = /^[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$/;
const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const DNS_SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

export function isDnsLabel(text: unknown): boolean {
  return typeof text === "string" && DNS_LABEL.test(text);
}

export function isDnsSubdomain(text: unknown): boolean {
  return typeof text === "string" && text.length <= 253 && DNS_SUBDOMAIN.test(text);
}

export function isLabelValue(text: unknown): boolean {
  return typeof text === "string" && (text === "" || LABEL_VALUE.test(text));
}

export function isLabelKey(text: unknown): boolean {
  if (typeof text !== "string") return false;
  const slash = text.indexOf("/");
  return LABEL_VALUE.test(text.slice(slash + 1)) && (slash < 0 || isDnsSubdomain(text.slice(0, slash)));
}

/** The first `length` hex digits of the text's SHA-256. */
export function digest(text: string, length: number): string {
  return hash("sha256", text).slice(0, length);
}

function shortened(text: string, limit: number): string {
  const stem = text
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, limit - 11)
    .replace(/^-|-$/g, "");
  return `${/^[a-z]/.test(stem) ? stem : `x${stem}`.slice(0, limit - 11)}-${digest(text, 10)}`;
}

/** The text itself if it is a legal label value; otherwise a readable stem and a hash. */
export function labelValue(text: string): string {
  return isLabelValue(text) ? text : shortened(text, 63);
}

/**
 * Joins the parts with "-" into a name that every kind accepts, Services and Jobs included.
 * A name that is too long, holds a dot or starts with a digit becomes a readable stem and a hash.
 */
export function childName(...parts: readonly (string | number)[]): string {
  const name = parts.join("-");
  return isDnsLabel(name) && /^[a-z]/.test(name) ? name : shortened(name, 63);
}
