import { createPrivateKey, X509Certificate } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Identity } from "../../wire/certificates.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { decodeText } from "../../wire/text.ts";
import { pause } from "../../wire/time.ts";

/** Where OLM mounts a certificate: now, and in its older releases. */
const OLM_FOLDERS = ["/tmp/k8s-webhook-server/serving-certs", "/apiserver.local.config/certificates"];
const STEMS = ["tls", "apiserver"];
/** Polling, unlike a file watch, survives the kubelet's swap of a symbolic link. */
const POLL_INTERVAL = 1000;

function stemIn(folder: string): string | undefined {
  return STEMS.map((stem) => join(folder, stem)).find((stem) => existsSync(`${stem}.crt`));
}

/** The folder in which OLM has mounted a certificate, if it has. */
export function olmFolder(): string | undefined {
  return OLM_FOLDERS.find(stemIn);
}

/** The certificate and key in a folder. A pair that is `known` already is not checked again. */
export async function readMounted(folder: string, known?: Identity): Promise<Identity> {
  const stem = stemIn(folder) ?? join(folder, "tls");
  const read = async (file: string): Promise<string> => decodeText(await readFile(file), file);
  try {
    const [cert, key] = [await read(`${stem}.crt`), await read(`${stem}.key`)];
    if (cert === known?.cert && key === known.key) return known;
    if (new X509Certificate(cert).checkPrivateKey(createPrivateKey(key))) return { cert, key };
    throw new Error("the key belongs to another certificate");
  } catch (error) {
    throw new SetpointError(
      `Cannot use the webhook certificate in ${folder} (${messageOf(error)}): it needs tls.crt and tls.key, as PEM.`,
    );
  }
}

/** Reports each new pair, and each new reason why there is none, until the signal aborts. */
export async function followMounted(
  folder: string,
  first: Identity,
  signal: AbortSignal,
  on: { change(identity: Identity): void; failure(message: string): void },
): Promise<void> {
  let known = first;
  let failure: string | undefined;
  for (await pause(POLL_INTERVAL, signal); !signal.aborted; await pause(POLL_INTERVAL, signal)) {
    try {
      const identity = await readMounted(folder, known);
      if (identity !== known) on.change(identity);
      [known, failure] = [identity, undefined];
    } catch (error) {
      if (messageOf(error) !== failure) on.failure(messageOf(error));
      failure = messageOf(error);
    }
  }
}
