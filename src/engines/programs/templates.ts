import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import { helmFailure } from "./helm.ts";
import type { Workspace } from "./programs.ts";

export interface Rendering {
  /** Go templates with Sprig's and Helm's functions, by file name. */
  readonly templates: Readonly<Record<string, string>>;
  /** Each context is the dot of its template. It is data: no text in it is evaluated. */
  readonly renders: readonly { readonly template: string; readonly context: object }[];
}

/** A template cannot be parsed or run. The message names its file. */
export class TemplateError extends SetpointError {
  override name = "TemplateError";
}

// Contexts travel as JSON text, because Helm drops nulls from values and makes every number a float, which
// prints a million as 1e+06. Each result is encoded, because Helm parses and edits what a chart prints.
const DRIVER = `{{- define "setpoint.whole" -}}
{{- if kindIs "map" .value -}}
  {{- range $key, $item := .value -}}
    {{- $box := dict "value" $item -}}{{- $_ := include "setpoint.whole" $box -}}{{- $_ := set $.value $key $box.value -}}
  {{- end -}}
{{- else if kindIs "slice" .value -}}
  {{- $items := list -}}
  {{- range $item := .value -}}
    {{- $box := dict "value" $item -}}{{- $_ := include "setpoint.whole" $box -}}{{- $items = append $items $box.value -}}
  {{- end -}}
  {{- $_ := set . "value" $items -}}
{{- else if kindIs "float64" .value -}}
  {{- if eq .value (float64 (int64 .value)) -}}{{- $_ := set . "value" (int64 .value | int) -}}{{- end -}}
{{- end -}}
{{- end -}}
results:
{{- range .Values.renders }}
{{- $box := dict "value" (mustFromJson (b64dec .context)) }}{{ $_ := include "setpoint.whole" $box }}
- "={{ include .file $box.value | b64enc }}"
{{- end }}
`;
const CHART = "apiVersion: v2\nname: t\nversion: 0.0.0\n";
const MISSING = "<no value>";

/** Renders Go templates with helm's engine, in one process that reaches no cluster. Gives one text a render. */
export async function renderTemplates(
  work: Workspace,
  helm: string,
  { templates, renders }: Rendering,
): Promise<string[]> {
  if (renders.length === 0) return [];
  const names = Object.keys(templates);
  const wanted = renders.map(({ template, context }) => {
    if (!names.includes(template)) throw new TemplateError(`There is no template ${template}: add it.`);
    const json = Buffer.from(JSON.stringify(context)).toString("base64");
    return { file: `t/templates/_${names.indexOf(template)}.tpl`, context: json };
  });
  const chart = `templates-${crypto.randomUUID()}`;
  await work.write(`${chart}/Chart.yaml`, CHART);
  await work.write(`${chart}/templates/driver.yaml`, DRIVER);
  for (const [index, text] of Object.values(templates).entries())
    await work.write(`${chart}/templates/_${index}.tpl`, text);
  const { code, stdout, stderr } = await work.run(helm, ["template", "t", `./${chart}`, "--values=-"], {
    input: JSON.stringify({ renders: wanted }),
    timeout: "1m",
  });
  if (code !== 0) throw new TemplateError(explain(helmFailure(stderr), names));
  const texts = [...stdout.matchAll(/^- "=(.*)"$/gm)].map(([, text = ""]) =>
    String(Buffer.from(text, "base64")),
  );
  return renders.map(({ template, context }, index) => {
    const text = texts[index];
    if (text === undefined) throw new TemplateError(`Helm printed nothing for ${template}: use Helm 3 or 4.`);
    const line = text.split("\n").find((each) => each.includes(MISSING));
    // A user may well write those two words.
    if (line === undefined || JSON.stringify(context).includes(MISSING)) return text;
    const key = /^[\s-]*([\w./-]+):/.exec(line)?.[1];
    throw new TemplateError(
      `${template} prints a value that is missing${key ? `, at "${key}"` : ""}: correct its name, or give it a default.`,
    );
  });
}

/** Helm's message from where it reaches the caller's templates, with their own names. */
function explain(failure: string, names: readonly string[]): string {
  const file = /(?:t\/templates\/)?_(\d+)\.tpl/g;
  const place = /(?:t\/templates\/)?_\d+\.tpl:\d/.exec(failure);
  const cause = failure
    .slice(place?.index)
    .replace(file, (all, index: string) => names[Number(index)] ?? all);
  return oneLine(cause.replace(/^([^\s()]+)\)/, "$1").replace(/\s+/g, " "), 600);
}
