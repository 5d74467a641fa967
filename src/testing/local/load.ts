import { existsSync } from "node:fs";
import { join } from "node:path";
import { hostPlatform, selectImage } from "../../packaging/oci/image.ts";
import { readArchive } from "../../packaging/oci/read-archive.ts";
import { parseReference } from "../../packaging/oci/reference.ts";
import { saveImage } from "../../packaging/oci/save.ts";
import { writeArchive } from "../../packaging/oci/write-archive.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Machines } from "../faults/machines.ts";
import { ownedFolder } from "../process.ts";

/** Puts an archive's or a registry's image on every node, once it is known to be whole. Resolves to its name. */
export async function loadImage(machines: Machines, source: string): Promise<string> {
  const scratch = await ownedFolder();
  try {
    const archive = join(scratch.path, "image.tar");
    let name = source;
    // A mistyped path must not be looked for in a registry.
    if (existsSync(source) || /^[./~]|\.(tar|tgz|gz|oci)$/.test(source)) {
      const image = await readArchive(source, scratch.path);
      if (!image.name)
        throw new SetpointError(`The image in ${source} has no name: save it again, with a tag.`);
      name = image.name;
      const only = hostPlatform();
      await writeArchive(archive, (await selectImage(image, only)).manifest, {
        name: parseReference(name),
        only,
      });
    } else {
      await saveImage(source, archive);
    }
    await machines.load(archive);
    return name;
  } finally {
    await scratch.remove();
  }
}
