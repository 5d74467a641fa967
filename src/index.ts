/// <reference lib="esnext.disposable" preserve="true" />
// "setpoint": what an operator's author needs.
export * as z from "zod";
export type {
  ChildOptions,
  Context,
  ContextOf,
  Reference,
  RemovalOptions,
  StatusChange,
  Waiting,
} from "./runtime/context.ts";
export {
  type Controller,
  type ControllerOptions,
  controller,
  type Permission,
  type Trigger,
  type TriggerContext,
} from "./runtime/controller.ts";
export type { ImageOptions } from "./runtime/image.ts";
export { type Helper, type HelperOptions, helper } from "./runtime/image-helper.ts";
export type { LogEntry, Logger, LogLevel, LogSink } from "./runtime/log.ts";
export { type Operator, type OperatorOptions, operator } from "./runtime/operator.ts";
export { TerminalError } from "./runtime/outcome.ts";
export { isReady, type Readiness, readiness } from "./runtime/readiness.ts";
export * from "./runtime/replicas/index.ts";
export * from "./runtime/seeing/index.ts";
export { type RunningOperator, type StartOptions, startOperator } from "./runtime/start.ts";
export * from "./schema/index.ts";
export * from "./webhooks/index.ts";
export { conditionOf } from "./wire/conditions.ts";
export { type Duration, milliseconds } from "./wire/duration.ts";
export { childName } from "./wire/names.ts";
export type { Condition, KubeObject, ObjectMeta, Stored, UnknownObject } from "./wire/object.ts";
export { formatSelector, type Labels, matchesSelector, type Selector } from "./wire/selector.ts";
