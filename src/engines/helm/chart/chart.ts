import { createHash } from "node:crypto";
import * as z from "zod";
import { isRecord } from "../../../wire/object.ts";
import { decodeText } from "../../../wire/text.ts";
import { readDocuments } from "../../../wire/yaml.ts";
import { type Source, sourceOf } from "../../files/index.ts";
import { ChartError, type ChartFiles, readChart } from "../../programs/chart-files.ts";

/** The chart, or one of its subcharts. */
export interface Part {
  /** Its path in the chart: empty, or ending in a slash. */
  readonly folder: string;
  readonly values: Readonly<Record<string, unknown>>;
  readonly schema: unknown;
  /** The text of each, without comments. */
  readonly templates: readonly string[];
  readonly crds: readonly Source[];
}

export interface Chart extends ChartFiles {
  readonly name: string;
  readonly version: string;
  readonly description: string | undefined;
  /** Changes when any file does. */
  readonly digest: string;
  readonly parts: readonly [Part, ...Part[]];
}

const text = z.union([z.string(), z.number()]).transform(String);
const METADATA = z.looseObject({
  name: z.string().min(1),
  version: text,
  description: z.string().nullish(),
  type: z.literal("application", 'must be "application": a library chart cannot be installed').nullish(),
  dependencies: z.array(z.looseObject({ name: z.string() })).nullish(),
});
const PART = /^((?:charts\/[^/]+\/)*)Chart\.yaml$/;
const COMMENT = /\{\{-?\s*\/\*[\s\S]*?\*\/\s*-?\}\}|^[ \t]*#.*$/gm;

/** Reads a chart's folder or archive, without running helm. */
export async function openChart(path: string): Promise<Chart> {
  const { files, opened } = await readChart(path);
  const sourcesOf = (name: string): Source[] =>
    readDocuments(opened.get(name) ?? "", `${path}/${name}`).map((document) =>
      sourceOf(document.value, `${path}/${name}`, (field) => document.lineOf(field)),
    );
  const textOf = (name: string): string => decodeText(opened.get(name) ?? "", name);
  const names = [...opened.keys()].sort();
  const partAt = (folder: string): Part => {
    const [values] = sourcesOf(`${folder}values.yaml`);
    if (values && !isRecord(values.value)) values.refuse("is not a mapping of values: check its indentation");
    const below = (inner: string): string[] => names.filter((name) => name.startsWith(folder + inner));
    return {
      folder,
      values: (values?.value ?? {}) as Part["values"],
      schema: JSON.parse(textOf(`${folder}values.schema.json`).trim() || "null") ?? undefined,
      templates: below("templates/").map((name) =>
        Buffer.from(opened.get(name) ?? "")
          .toString()
          .replaceAll("\r\n", "\n")
          .replace(COMMENT, ""),
      ),
      crds: below("crds/").flatMap((name) => (/\.(ya?ml|json)$/.test(name) ? sourcesOf(name) : [])),
    };
  };
  const [source = sourceOf({}, `${path}/Chart.yaml`)] = sourcesOf("Chart.yaml");
  const { name, version, description, dependencies } = source.parse(METADATA);
  const folders = names.flatMap((each) => PART.exec(each)?.[1] || []);
  const present = folders.map((folder) => sourcesOf(`${folder}Chart.yaml`)[0]?.at("name").value);
  const missing = dependencies?.find((dependency) => !present.includes(dependency.name));
  if (missing)
    throw new ChartError(
      `The chart ${name} lacks its dependency ${missing.name}: run "helm dependency build".`,
    );
  const hash = createHash("sha256");
  for (const file of names) {
    const bytes = opened.get(file) ?? new Uint8Array();
    hash.update(`${file}\0${bytes.length}\0`).update(bytes);
  }
  return {
    files,
    opened,
    name,
    version,
    description: description ?? undefined,
    digest: hash.digest("hex"),
    parts: [partAt(""), ...folders.map(partAt)],
  };
}
