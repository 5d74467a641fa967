import { SetpointError } from "../wire/errors.ts";

/** The body of a failed request. */
export interface Status {
  readonly code: number;
  readonly reason?: string;
  readonly message?: string;
  readonly details?: {
    readonly name?: string;
    readonly kind?: string;
    readonly uid?: string;
    readonly retryAfterSeconds?: number;
    readonly causes?: readonly { reason?: string; message?: string; field?: string }[];
  };
}

/** The server refused a request. */
export class ApiError extends SetpointError {
  override name = "ApiError";
  /** The HTTP status code. */
  readonly code: number;
  /** The server's reason, such as "NotFound", "AlreadyExists", "Conflict" or "Forbidden". */
  readonly reason: string;
  readonly status: Status;

  constructor(status: Status, message: string = status.message ?? `The server answered ${status.code}.`) {
    super(message);
    this.code = status.code;
    this.reason = status.reason ?? "Unknown";
    this.status = status;
  }
}

/** No whole answer came. If the request was a write, it may or may not have landed. */
export class ConnectionError extends SetpointError {
  override name = "ConnectionError";
}

/** The kubeconfig or the credentials cannot be used. */
export class ConfigError extends SetpointError {
  override name = "ConfigError";
}

/** Whether the error is the server's refusal, with one of these codes or reasons if any are given. */
export function isApiError(
  error: unknown,
  ...codesOrReasons: readonly (number | string)[]
): error is ApiError {
  if (!(error instanceof ApiError)) return false;
  return codesOrReasons.length === 0 || codesOrReasons.some((is) => is === error.code || is === error.reason);
}
