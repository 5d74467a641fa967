import { resolve } from "node:path";
import { isDnsLabel } from "../../wire/names.ts";
import { writeYaml } from "../../wire/yaml.ts";
import { apiVersionOf, type Scaffold, type ScaffoldOptions } from "../files/index.ts";
import { ChartError } from "../programs/chart-files.ts";
import { openChart } from "./chart/chart.ts";

/** A project around a copy of a chart, laid out as Operator SDK does. */
export async function scaffoldHelm({
  name,
  group,
  version,
  kind,
  chart: path = "",
}: ScaffoldOptions): Promise<Scaffold> {
  if (/^[a-z]+:\/\//.test(path))
    throw new ChartError(
      `The chart ${path} is not on this machine: fetch it with "helm pull", and give the archive.`,
    );
  const chart = await openChart(resolve(path));
  const folder = `helm-charts/${isDnsLabel(chart.name) ? chart.name : "chart"}`;
  const sample = {
    apiVersion: apiVersionOf({ group, version }),
    kind,
    metadata: { name: "basic" },
    spec: {},
  };
  return {
    ...Object.fromEntries([...chart.files].map(([file, bytes]) => [`${folder}/${file}`, bytes])),
    "watches.yaml": writeYaml([[{ group, version, kind, chart: folder }]]),
    "setpoint.yaml": `${writeYaml([{ name }])}# Kinds that the templates do not name, such as those of an extraObjects value:
# owns: [ConfigMap]
`,
    "samples/basic.yaml": `# The spec takes any value of ${folder}/values.yaml.\n${writeYaml([sample])}`,
  };
}
