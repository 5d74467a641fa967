import { operator } from "setpoint";
import { access } from "./controllers/access.ts";
import { meters } from "./controllers/meter.ts";
import { reports } from "./controllers/report.ts";
import { image } from "./image.ts";

export { Meter, UsageRecord } from "./kinds/meter.ts";
export { RateCard, Report } from "./kinds/report.ts";

export default operator({
  name: "metering-operator",
  description: "Bills CPU, memory and storage to the custom resource and the operator behind them.",
  capabilities: "Basic Install",
  controllers: [meters, reports],
  webhooks: [access],
  image,
});
