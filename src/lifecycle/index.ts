// "setpoint/lifecycle": resolving and installing bundles, as the commands and the lifecycle manager do.
export * from "./catalog/index.ts";
