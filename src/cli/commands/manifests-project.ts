import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { BundleRelease } from "../../packaging/formats/bundle/csv.ts";
import type { Release } from "../../packaging/formats/files.ts";
import { SetpointError } from "../../wire/errors.ts";
import { isRecord } from "../../wire/object.ts";
import { readObjects, readYaml } from "../../wire/yaml.ts";
import { Samples } from "../dev/samples.ts";
import { shownPath, statOf } from "../load/locate.ts";
import { shippedOperators } from "../load/shipped.ts";
import { ownPackage } from "../package.ts";

const ICONS = { "icon.svg": "image/svg+xml", "icon.png": "image/png" };
/** The icon is kept in the CSV, and the whole bundle in a ConfigMap. */
const LARGEST_ICON = 256 * 1024;

/** A file beside the operator, or beside its `src` folder. */
export function beside(entry: string, name: string): string | undefined {
  const folder = dirname(entry);
  const folders = basename(folder) === "src" ? [folder, dirname(folder)] : [folder];
  return folders.map((each) => join(each, name)).find((path) => statOf(path)?.isFile());
}

function textOf(value: unknown): string | undefined {
  return (typeof value === "string" && value.trim()) || undefined;
}

/** What the project's package.json says of it. A shipped operator has Setpoint's version. */
export function packageFacts(entry: string): Partial<Release> {
  const file = beside(entry, "package.json");
  const [facts] = file ? readYaml(readFileSync(file), shownPath(file)) : [];
  if (!isRecord(facts))
    return [...shippedOperators().values()].includes(entry) ? { version: ownPackage().version } : {};
  const homepage = textOf(facts.homepage);
  return {
    version: textOf(facts.version),
    description: textOf(facts.description),
    homepage: homepage && /^https?:\/\/\S+$/.test(homepage) && URL.canParse(homepage) ? homepage : undefined,
    keywords: Array.isArray(facts.keywords)
      ? facts.keywords.flatMap((each) => textOf(each) ?? [])
      : undefined,
    author: authorOf(facts.author),
  };
}

/** npm takes an object, or "Name <email> (url)". */
function authorOf(given: unknown): Release["author"] {
  const text = textOf(given) ?? "";
  const author = isRecord(given) ? given : { name: text.split(/[<(]/)[0], email: text.split(/[<>]/)[1] };
  const [name, email = ""] = [textOf(author.name), textOf(author.email)];
  return name ? { name, email: /^[\w.+-]+@[\w-]+(\.[\w-]+)+$/.test(email) ? email : undefined } : undefined;
}

/** What a catalog shows of the operator: its samples and its icon. */
export function showcaseOf(entry: string): Pick<BundleRelease, "samples" | "icon"> {
  const samples = new Samples(entry)
    .due()
    .flatMap((file) => readObjects(readFileSync(file), shownPath(file)));
  for (const [name, mediatype] of Object.entries(ICONS)) {
    const file = beside(entry, name);
    if (!file) continue;
    if ((statOf(file)?.size ?? 0) > LARGEST_ICON) {
      throw new SetpointError(`${shownPath(file)} is too large for a bundle: keep it within 256 KiB.`);
    }
    return { samples, icon: { base64data: readFileSync(file, "base64"), mediatype } };
  }
  return { samples };
}
