// "setpoint/engines": operators made from other tools' files.
export { readObjects, writeYaml } from "../wire/yaml.ts";
export { type Applied, AppliedSet, type AppliedSetOptions } from "./applied/set.ts";
export { engineOperator } from "./operator.ts";
export { renderChart } from "./programs/chart.ts";
export { findProgram } from "./programs/find.ts";
export { findHelm } from "./programs/helm.ts";
export { Programs, type Workspace } from "./programs/programs.ts";
