import { existsSync } from "node:fs";
import { parseReference } from "../../packaging/oci/reference.ts";
import type { RegistryOptions } from "../../packaging/oci/session.ts";
import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";

/** Where a bundle or a catalog is. With a `digest`, any other content is refused. */
export type Source = { readonly digest?: string | undefined } & (
  | { readonly path: string }
  | { readonly url: string }
  | { readonly image: string }
);

/** How servers are reached. Without `credential`, registries get what `docker login` stored. */
export type SourceOptions = RegistryOptions;

/** Reads a command's argument: a file or folder, an http(s) URL or an image, and then perhaps `@sha256:…`. */
export function parseSource(text: string): Source {
  const [, place = text, digest] = /^(.+)@(sha256:[^/]*)$/s.exec(text) ?? [];
  if (digest !== undefined && !/^sha256:[0-9a-f]{64}$/.test(digest))
    throw new SetpointError(
      `"${oneLine(digest, 80)}" is no digest: write sha256: and 64 lower-case hex digits.`,
    );
  if (/^https?:\/\//i.test(place)) return { url: place, digest };
  if (existsSync(place)) return { path: place, digest };
  // A mistyped folder must not be looked for on Docker Hub.
  const image =
    /^(?:oci|docker):\/\/(.*)/s.exec(place)?.[1] ?? (/^(\w[^/]*[.:][^/]*|localhost)\//.test(place) && place);
  if (!image) {
    throw new SetpointError(
      `There is no file or folder "${oneLine(place, 200)}": give one, a URL, or an image with its registry, such as quay.io/team/catalog:v1.`,
    );
  }
  parseReference(image);
  return { image, digest };
}

/** Names it in messages. A URL loses its password and its query, which may hold a token. */
export function sourceName(source: Source): string {
  if ("path" in source) return oneLine(source.path);
  if ("image" in source) return oneLine(source.image, 400);
  const url = URL.canParse(source.url) ? new URL(source.url) : undefined;
  return url ? oneLine(url.origin + url.pathname) : "the URL";
}

export function requireDigest(source: Source, found: string): void {
  if (!source.digest || source.digest === found) return;
  throw new SetpointError(
    `${sourceName(source)} has a wrong digest: expected ${oneLine(source.digest, 80)}, but got ${found}. It has changed or was tampered with: ask its publisher, and pin the new digest only if you trust it.`,
  );
}
