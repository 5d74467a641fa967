import { definedKinds, type Operator } from "../../../runtime/operator.ts";
import { type Install, installOf } from "../../manifests-options.ts";
import { type Files, NOTICE, type Release, yamlFile } from "../files.ts";
import { INVENTORY } from "../folder.ts";
import { templatesOf } from "./templates.ts";
import { valueFilesOf } from "./values.ts";

/** A Helm chart whose default values give this install, in the release's namespace. */
export function chartOf(operator: Operator, options: Partial<Install>, release: Release): Files {
  const { name } = operator;
  const { version, description = `The operator ${name}.`, homepage, keywords, author } = release;
  const chart = {
    apiVersion: "v2",
    name,
    type: "application",
    version,
    appVersion: version,
    description,
    home: homepage,
    keywords,
    maintainers: author && [author],
  };
  return {
    "Chart.yaml": yamlFile([chart]),
    ".helmignore": `# ${NOTICE}\n${INVENTORY}*\n.git/\n.DS_Store\n`,
    ...valueFilesOf(operator, installOf(operator, options)),
    ...templatesOf(operator),
    "templates/_helpers.tpl": helpersOf(name),
    "templates/NOTES.txt": notesOf(operator),
  };
}

function helpersOf(name: string): string {
  return `{{- /* ${NOTICE} */}}

{{- define "${name}.image" }}
{{- with .Values.image }}{{ .repository }}{{ with .tag }}:{{ . }}{{ end }}{{ with .digest }}@{{ . }}{{ end }}{{ end }}
{{- end }}

{{- /* The kubelet would expand a single $, and Helm deletes some words in angle brackets. */}}
{{- define "${name}.env" }}
{{- range $name, $value := .Values.env }}
{{- $text := kindIs "string" $value | ternary $value (toJson $value) }}
- name: {{ quote $name }}
  value: {{ replace "$" "$$" $text | quote | replace "<" "\\\\x3c" }}
{{- end }}
{{- end }}
`;
}

function notesOf(operator: Operator): string {
  const { name } = operator;
  const kinds = definedKinds(operator)
    .map(({ kind }) => kind)
    .sort();
  return `${name} watches {{ with .Values.watchNamespaces }}{{ join ", " . }}{{ else }}every namespace{{ end }}. To wait for it:

  kubectl rollout status --namespace {{ .Release.Namespace }} deployment/${name}
${kinds.length > 0 ? `\nAn uninstall keeps the CRDs and every ${kinds.join(", ")}. Delete those objects first, if they should go.\n` : ""}`;
}
