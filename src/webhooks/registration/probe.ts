import { connect } from "node:tls";
import type { Client } from "../../client/api.ts";
import { isApiError } from "../../client/errors.ts";
import { PriorityClass } from "../../kinds/index.ts";
import { SetpointError } from "../../wire/errors.ts";
import { pause } from "../../wire/time.ts";
import { ADMISSION_REVIEW } from "../admission/request.ts";
import { endpointOf } from "../options.ts";
import { requestIn } from "../review.ts";
import type { Route } from "../server.ts";
import type { ClientConfig } from "./configurations.ts";
import { PROBE_NAME, PROBE_PATH } from "./names.ts";

// The API server learns of a configuration a moment after it is stored, and may be unable to reach us.
// So each that we register has one more webhook, which refuses a dry run that carries its token.
const LABEL = "setpoint.dev/webhook-probe";
const HEARD = "the probe was heard";
const PATIENCE = 10_000;
/** How long failed calls are put down to the configuration that ours replaced. */
const UNREACHABLE_AFTER = 2000;

export function probeEntry(operator: string, url: string, token: string): { clientConfig: ClientConfig } {
  const { group, version, plural } = PriorityClass;
  const entry = {
    name: `probe.url.${operator}.setpoint.dev`,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    timeoutSeconds: 5,
    clientConfig: { url: url + PROBE_PATH },
    rules: [{ apiGroups: [group], apiVersions: [version], resources: [plural], operations: ["CREATE"] }],
    objectSelector: { matchLabels: { [LABEL]: token } },
  };
  return entry;
}

export function probeRoute(): Route {
  return {
    maxBytes: 2 ** 20,
    answer: (body) => ({
      ...ADMISSION_REVIEW,
      response: { uid: requestIn(body, ADMISSION_REVIEW).uid, allowed: false, status: { message: HEARD } },
    }),
  };
}

/** The refusal of a dry run with this token, or nothing if no probe webhook was called. */
async function probe(client: Client, token: string): Promise<string | undefined> {
  const metadata = { name: PROBE_NAME, labels: { [LABEL]: token } };
  try {
    await client.apply(PriorityClass, { metadata, value: 0 }, { dryRun: true });
    return undefined;
  } catch (error) {
    if (isApiError(error) && error.message.includes('"probe.url.')) return error.message;
    throw error;
  }
}

/** Waits until the API server calls the configuration with this token, and fails if it cannot. */
export async function untilHeard(client: Client, token: string, url: string): Promise<void> {
  const startedAt = performance.now();
  for (let failures = 0; ; await pause(20)) {
    const refusal = await probe(client, token);
    if (refusal?.includes(HEARD)) return;
    const waited = performance.now() - startedAt;
    if (refusal ? ++failures > 1 && waited > UNREACHABLE_AFTER : waited > PATIENCE) {
      const cause = refusal?.replace(/.*failed to call webhook: /, "") ?? "it calls no webhooks";
      throw new SetpointError(
        `The API server cannot reach the webhooks at ${url} (${cause}): give --webhook-url an address of this machine that it can reach, or use --skip-webhooks.`,
      );
    }
  }
}

/** Waits until the API server has let go of the configuration with this token. */
export async function untilUnheard(client: Client, token: string): Promise<void> {
  while ((await probe(client, token))?.includes(HEARD)) await pause(20);
}

/** Whether the server that a configuration trusts is still there. */
export function answers({ url = "", caBundle = "" }: ClientConfig, signal?: AbortSignal): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect({ ...endpointOf(url), ca: Buffer.from(caBundle, "base64"), timeout: 5000 });
    const end = (answered: boolean): void => {
      signal?.removeEventListener("abort", fail);
      socket.destroy();
      resolve(answered);
    };
    const fail = (): void => end(false);
    signal?.addEventListener("abort", fail);
    socket
      .on("secureConnect", () => end(true))
      .on("error", fail)
      .on("timeout", fail);
  });
}
