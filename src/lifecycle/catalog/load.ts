import { SetpointError } from "../../wire/errors.ts";
import { filesIn } from "../sources/files.ts";
import { type Expected, withSource } from "../sources/open.ts";
import type { Source, SourceOptions } from "../sources/source.ts";
import { documentsIn } from "./documents.ts";
import { Indexer } from "./indexer.ts";
import type { LoadedCatalog } from "./model.ts";

/** How a catalog is fetched, and how it is named and ranked among others. */
export interface CatalogOptions extends SourceOptions {
  /** By default, the source's own. */
  readonly name?: string | undefined;
  readonly priority?: number | undefined;
  /** An earlier load. If the digest is still the same, its content is used and nothing is parsed. */
  readonly previous?: LoadedCatalog | undefined;
}

export const CONFIGS_LABEL = "operators.operatorframework.io.index.configs.v1";
const MAX_PROBLEMS = 1000;

export const CATALOG: Expected = {
  filesIn,
  mebibytes: 4096,
  folderIn(labels: Readonly<Record<string, string>>, name: string): string {
    const folder = labels[CONFIGS_LABEL];
    if (folder) return folder;
    throw new SetpointError(
      labels["operators.operatorframework.io.index.database.v1"]
        ? `${name} is a SQLite catalog: convert it with "opm migrate".`
        : `${name} is not a catalog's image, for it lacks the label ${CONFIGS_LABEL}: check the name.`,
    );
  },
};

/** Reads a file-based catalog. An invalid package is left out, and named in `problems`. */
export function loadCatalog(source: Source, options: CatalogOptions = {}): Promise<LoadedCatalog> {
  const { name, priority = 0, previous, signal, ...access } = options;
  return withSource(source, CATALOG, { ...access, signal }, async (opened) => {
    const own = { name: name ?? opened.name, priority, source, digest: opened.digest, access };
    if (previous?.digest === opened.digest) return { ...previous, ...own };
    const indexer = new Indexer();
    for await (const found of documentsIn(await opened.unpack(), opened.name)) {
      signal?.throwIfAborted();
      if ("problem" in found) indexer.report(found.problem);
      else indexer.add(found.value, found.place);
      if (indexer.strays > MAX_PROBLEMS) break;
    }
    const content = indexer.finish();
    const isCatalog = content.packages.size > 0 || content.problems.some((problem) => problem.package);
    if (isCatalog && indexer.strays <= MAX_PROBLEMS) return { ...own, ...content };
    throw new NotACatalog(opened.name, content.problems[0]?.message);
  });
}

/** `detail` may quote what was served, so it is kept from whoever could name an address but not reach it. */
export class NotACatalog extends SetpointError {
  readonly source: string;
  readonly detail: string | undefined;

  constructor(source: string, detail: string | undefined) {
    super(`${source} is not a file-based catalog: check it with "setpoint catalog validate".`);
    this.source = source;
    this.detail = detail;
  }
}
