import type { Platform } from "./content.ts";
import { hostPlatform, selectImage } from "./image.ts";
import { parseReference } from "./reference.ts";
import { pullImage } from "./registry.ts";
import type { RegistryOptions } from "./session.ts";
import { writeArchive } from "./write-archive.ts";

export interface SaveOptions extends RegistryOptions {
  /** By default this machine's. */
  readonly platform?: Platform | undefined;
}

/** Pulls one platform of an image into an archive, which containerd imports under the image's full name. */
export async function saveImage(
  source: string,
  archivePath: string,
  options: SaveOptions = {},
): Promise<void> {
  const name = parseReference(source);
  const only = options.platform ?? hostPlatform();
  const root = await pullImage(name, options);
  const { manifest } = await selectImage(root, only);
  // A name with a digest must keep the index that it is the digest of.
  await writeArchive(archivePath, name.digest ? root : manifest, { name, only });
}
