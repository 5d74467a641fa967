export type {
  ApplyOptions,
  CallOptions,
  Client,
  DeleteOptions,
  Derivation,
  DiscoveredKind,
  ExecOptions,
  ExecResult,
  GetOptions,
  ListOptions,
  LogOptions,
  ObjectList,
  PatchOptions,
  WatchEvent,
  WatchOptions,
  WriteOptions,
} from "./api.ts";
export { type ClientOptions, type ConnectOptions, connect, createClient } from "./client.ts";
export { type ClusterConfig, loadConfig } from "./config.ts";
export { ApiError, ConfigError, ConnectionError, isApiError } from "./errors.ts";
