import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";

/** An image's name, with Docker's defaults filled in. It has a tag, a digest or both. */
export interface Reference {
  readonly registry: string;
  readonly repository: string;
  readonly tag?: string | undefined;
  readonly digest?: string | undefined;
}

export const DOCKER_HUB = "docker.io";
export const DIGEST = /^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/;
const HOST = /^([a-z0-9]([a-z0-9.-]*[a-z0-9])?|\[[0-9a-f:]+\])(:\d{1,5})?$/i;
const COMPONENT = /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;

export function parseReference(text: string): Reference {
  const refuse = (problem: string): SetpointError =>
    new SetpointError(`"${oneLine(text, 100)}" is not an image's name: ${problem}.`);
  if (text.includes("://")) throw refuse("leave out the scheme, as in registry.example.com/team/app:1.0");
  const [named = "", digest, ...extra] = text.split("@");
  if (extra.length > 0 || (digest !== undefined && !DIGEST.test(digest))) {
    throw refuse("a digest is sha256: and 64 lower-case hex digits");
  }
  const colon = named.lastIndexOf(":");
  const [name, tag] =
    colon > named.lastIndexOf("/") ? [named.slice(0, colon), named.slice(colon + 1)] : [named];
  if (tag !== undefined && !TAG.test(tag))
    throw refuse("a tag is up to 128 letters, digits, dots and dashes");
  if (name.length > 255) throw refuse("keep it within 255 characters");
  const path = name.split("/");
  const host = path.length > 1 && /[.:A-Z]|^localhost$/.test(path[0] ?? "") ? path.shift() : undefined;
  if (host !== undefined && !(HOST.test(host) && URL.canParse(`https://${host}`))) {
    throw refuse("its registry must be a host name, with or without a port");
  }
  if (!path.every((component) => COMPONENT.test(component))) {
    throw refuse("write [registry/]repository[:tag], with the repository in lower case");
  }
  const registry = host === undefined || host === "index.docker.io" ? DOCKER_HUB : host;
  if (registry === DOCKER_HUB && path.length === 1) path.unshift("library");
  return { registry, repository: path.join("/"), tag: tag ?? (digest ? undefined : "latest"), digest };
}

/** The full name, as a node's container runtime knows it. */
export function formatReference({ registry, repository, tag, digest }: Reference): string {
  return `${registry}/${repository}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;
}
