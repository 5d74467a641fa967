import { resourceName } from "../schema/kind.ts";
import { isRecord } from "../wire/object.ts";
import { oneLine } from "../wire/text.ts";
import type { Call } from "./api.ts";
import { type ClusterConfig, sourceOf } from "./cluster-config.ts";
import { ApiError, type Status } from "./errors.ts";

/** For answers that are not a Status, as from a proxy. */
const REASONS: Readonly<Record<number, string>> = {
  400: "BadRequest",
  401: "Unauthorized",
  403: "Forbidden",
  404: "NotFound",
  405: "MethodNotAllowed",
  409: "Conflict",
  410: "Gone",
  413: "RequestEntityTooLarge",
  422: "Invalid",
  429: "TooManyRequests",
  500: "InternalError",
  503: "ServiceUnavailable",
  504: "Timeout",
};

const MAX_MESSAGE = 8192;

/** The error for a reply that is not a success. */
export function refusal(code: number, body: string, call: Call, config: ClusterConfig): ApiError {
  const sent = statusIn(body);
  const said = oneLine(body, 200);
  const status: Status = {
    ...sent,
    code,
    reason: sent?.reason || REASONS[code],
    message:
      sent?.message || `${config.server} answered ${code} to ${describe(call)}${said ? `: ${said}` : "."}`,
  };
  const message = oneLine(status.message ?? "", MAX_MESSAGE);
  if (code === 404 && call.kind && !namesAnObject(sent, call)) {
    const { kind, apiVersion } = call.kind;
    const part = call.subresource ? `the ${call.subresource} subresource of ` : "";
    return kindNotFound(`${part}${kind} (${resourceName(call.kind)}) in ${apiVersion}`);
  }
  if (code === 401) {
    return new ApiError(
      status,
      `${config.server} does not accept the credentials of ${sourceOf(config)} (401): log in again, or get new ones.`,
    );
  }
  // Quotas and admission policies answer 403 too, and no role helps there.
  if (code === 403 && /\bcannot \w+ (resource|path)\b/.test(message)) {
    return new ApiError(
      status,
      `${message}: grant that with a role and a binding (for an operator, declare it and apply "setpoint manifests" again).`,
    );
  }
  const undeclared =
    /^failed to create typed patch object \(.*?\): (?:errors: )?(.*field not declared in schema.*)/.exec(
      message,
    );
  if (undeclared)
    return new ApiError(
      status,
      `Cannot ${describe(call)}: ${undeclared[1]}. Check the spelling, and the CRD's version.`,
    );
  if (code >= 300 && code < 400) {
    return new ApiError(
      status,
      `${config.server} answered with a redirect (${code}): put the API server's own URL in ${sourceOf(config)}.`,
    );
  }
  return new ApiError(status, message);
}

/** The error in a watch's ERROR event. */
export function watchRefusal(sent: Partial<Status>): ApiError {
  const code = typeof sent.code === "number" ? sent.code : 500;
  const message = typeof sent.message === "string" ? oneLine(sent.message, MAX_MESSAGE) : undefined;
  return new ApiError({ ...sent, code, reason: sent.reason || REASONS[code] }, message);
}

export function kindNotFound(what: string): ApiError {
  const message = `The server does not serve ${what}: install its CRD (for an operator's own, "setpoint manifests --only crds" prints it), or check the name and version.`;
  return new ApiError({ code: 404, reason: "KindNotFound", message });
}

/** A request in a few words. */
export function describe({ verb, kind, name, method, path }: Call): string {
  if (!verb || !kind) return `${method} ${oneLine(path.replace(/\?.*/, ""))}`;
  return `${verb} ${resourceName(kind)}${name === undefined ? "" : ` ${JSON.stringify(name)}`}`;
}

function statusIn(body: string): Partial<Status> | undefined {
  try {
    const value: unknown = JSON.parse(body);
    return isRecord(value) && value.kind === "Status" && typeof (value.message ?? "") === "string"
      ? value
      : undefined;
  } catch {
    return undefined;
  }
}

/** Whether a 404 is about an object (or its namespace), not about the path to its kind. */
function namesAnObject(sent: Partial<Status> | undefined, { verb }: Call): boolean {
  if (!sent || verb === "list" || verb === "watch") return false;
  return !sent.message?.startsWith("the server could not find the requested resource");
}
