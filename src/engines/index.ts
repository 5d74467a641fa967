// "setpoint/engines": operators made from other tools' files.
export { engineOperator } from "./operator.ts";
