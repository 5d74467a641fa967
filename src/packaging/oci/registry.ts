import { SetpointError } from "../../wire/errors.ts";
import {
  type Bytes,
  type Content,
  type Descriptor,
  isIndex,
  isManifest,
  MEDIA,
  measure,
  readSmall,
  verified,
} from "./content.ts";
import { bodyOf, type Call } from "./http.ts";
import { everyPart } from "./image.ts";
import { formatReference, type Reference } from "./reference.ts";
import { type RegistryOptions, Session } from "./session.ts";

const accept = [MEDIA.index, MEDIA.manifest, MEDIA.dockerIndex, MEDIA.dockerManifest].join(", ");

function isDocument(descriptor: Descriptor): boolean {
  return isIndex(descriptor) || isManifest(descriptor);
}

/** Fetches an image's manifest or index. Its parts are fetched, and checked, as they are opened. */
export async function pullImage(reference: Reference, options: RegistryOptions = {}): Promise<Content> {
  const source = formatReference(reference);
  const session = await new Session(reference, "pull", options).greet();
  const url = session.url(`manifests/${reference.digest ?? reference.tag}`);
  const response = await session.request({ method: "GET", url, headers: { accept } }, `pull ${source}`);
  const top = await readSmall(bodyOf(response, url), `The manifest of ${source}`);
  const stated = String(response.headers["docker-content-digest"]);
  const descriptor = {
    mediaType: response.headers["content-type"]?.split(";")[0]?.trim() ?? "",
    digest:
      reference.digest ?? (/^sha256:[0-9a-f]{64}$/.test(stated) ? stated : (await measure([top])).digest),
    size: top.length,
  };
  if (!isDocument(descriptor)) {
    throw new SetpointError(
      `${source} is not an OCI or Docker (schema 2) image: check the name and the registry.`,
    );
  }
  await measure(verified([top], descriptor, source));

  // Registries count each fetch of a manifest against a quota.
  const documents = new Map([[descriptor.digest, top]]);
  async function* fetchPart(part: Descriptor): AsyncGenerator<Uint8Array> {
    const url = session.url(`${isDocument(part) ? "manifests" : "blobs"}/${part.digest}`);
    const call: Call = { method: "GET", url, headers: isDocument(part) ? { accept } : {} };
    yield* bodyOf(await session.request(call, `pull ${part.digest} of ${source}`), url);
  }
  async function* document(part: Descriptor): AsyncGenerator<Uint8Array> {
    const bytes = documents.get(part.digest) ?? (await readSmall(fetchPart(part), `A manifest of ${source}`));
    documents.set(part.digest, bytes);
    yield bytes;
  }
  const open = (part: Descriptor): Bytes =>
    verified(isDocument(part) ? document(part) : fetchPart(part), part, source);
  return { descriptor, source, open };
}

/** Uploads what the registry lacks. The tag moves last, so a push that fails leaves it where it was. */
export async function pushImage(
  root: Content,
  reference: Reference,
  options: RegistryOptions = {},
): Promise<void> {
  const doing = `push ${formatReference(reference)}`;
  if (reference.digest && reference.digest !== root.descriptor.digest) {
    throw new SetpointError(
      `Cannot ${doing}: the image's digest is ${root.descriptor.digest}. Name only a tag.`,
    );
  }
  const session = await new Session(reference, "pull,push", options).greet();
  const put = async (url: URL, { descriptor, open }: Content, type: string): Promise<void> => {
    const headers = { "content-type": type, "content-length": descriptor.size };
    (await session.request({ method: "PUT", url, headers, body: () => open(descriptor) }, doing)).destroy();
  };
  for (const part of await everyPart(root)) {
    const { digest, mediaType } = part.descriptor;
    if (isDocument(part.descriptor)) {
      await put(session.url(`manifests/${(part === root && reference.tag) || digest}`), part, mediaType);
      continue;
    }
    const known = await session.request(
      { method: "HEAD", url: session.url(`blobs/${digest}`) },
      doing,
      [404],
    );
    if (known.destroy().statusCode !== 404) continue;
    const uploads = session.url("blobs/uploads/");
    const begun = await session.request(
      { method: "POST", url: uploads, headers: { "content-length": 0 } },
      doing,
    );
    const url = session.follow(begun.destroy().headers.location, uploads);
    // Appended as text: the query may be signed.
    url.search += `${url.search ? "&" : ""}digest=${encodeURIComponent(digest)}`;
    await put(url, part, "application/octet-stream");
  }
}
