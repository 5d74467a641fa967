import { createSecureContext, type SecureContext } from "node:tls";
import { messageOf } from "../wire/errors.ts";
import { type ClusterConfig, sourceOf } from "./cluster-config.ts";
import { ConfigError } from "./errors.ts";
import { type PluginCredential, runPlugin } from "./exec-plugin.ts";
import { readCredentialFile } from "./files.ts";
import type { Timing } from "./waiting.ts";

type Secrets = Pick<ClusterConfig, "ca" | "cert" | "key" | "token">;

export interface Credential {
  readonly secrets: Secrets;
  readonly authorization?: string;
  /** The same object for as long as the CA, certificate and key are the same. */
  readonly tls: SecureContext;
}

/** A token must not lapse on its way to the server. */
const EXPIRY_MARGIN_MS = 10_000;

/** Keeps a client's token, certificate and CA up to date. */
export class Credentials {
  readonly #config: ClusterConfig;
  readonly #timing: Timing;
  readonly #closed: AbortSignal;
  #latest?: Credential;
  #freshUntil = 0;
  #loading?: Promise<Credential>;
  #fromPlugin?: PluginCredential;

  constructor(config: ClusterConfig, timing: Timing, closed: AbortSignal) {
    this.#config = config;
    this.#timing = timing;
    this.#closed = closed;
  }

  /** The credential, unless it is time to `load()` it. */
  get current(): Credential | undefined {
    const now = Date.now();
    // The second test notices a clock that was set back.
    return now < this.#freshUntil && this.#freshUntil - now <= this.#timing.rereadMs
      ? this.#latest
      : undefined;
  }

  load(): Promise<Credential> {
    this.#loading ??= this.#read().finally(() => {
      this.#loading = undefined;
    });
    return this.#loading;
  }

  /** Notes that the server refused a credential. Returns whether there may be a better one. */
  refused(credential: Credential): boolean {
    if (credential === this.#latest) {
      this.#freshUntil = 0;
      this.#fromPlugin = undefined;
    }
    const { exec, files } = this.#config;
    return Boolean(exec ?? files?.token ?? files?.cert);
  }

  /** Reads the files again before the next request. */
  doubt(): void {
    this.#freshUntil = 0;
  }

  async #read(): Promise<Credential> {
    const secrets = await this.#readFiles();
    const { exec: plugin, basicAuth } = this.#config;
    if (plugin && !secrets.token && !secrets.cert && !basicAuth) {
      if (!this.#fromPlugin || this.#fromPlugin.expires - EXPIRY_MARGIN_MS <= Date.now()) {
        const config = { ...this.#config, ca: secrets.ca };
        const timeoutMs = this.#timing.execMs;
        this.#fromPlugin = await runPlugin({ plugin, config, timeoutMs, closed: this.#closed });
      }
      const { token, cert, key } = this.#fromPlugin;
      Object.assign(secrets, { token, cert, key });
    }
    const credential = { ...this.#withTls(secrets), authorization: this.#authorization(secrets) };
    this.#latest = credential;
    const now = Date.now();
    const expires = this.#fromPlugin?.expires ?? Number.POSITIVE_INFINITY;
    const renew = expires - EXPIRY_MARGIN_MS > now ? expires - EXPIRY_MARGIN_MS : expires;
    this.#freshUntil = Math.min(now + this.#timing.rereadMs, renew);
    return credential;
  }

  async #readFiles(): Promise<Secrets> {
    const secrets: Record<string, string | undefined> = {};
    for (const field of ["ca", "cert", "key", "token"] as const) {
      const path = this.#config.files?.[field];
      try {
        secrets[field] = path ? await readCredentialFile(path, sourceOf(this.#config)) : this.#config[field];
      } catch (error) {
        // The file may be in the middle of being replaced.
        secrets[field] = this.#latest?.secrets[field] ?? this.#config[field];
        if (!secrets[field]) throw error;
      }
    }
    return secrets;
  }

  #withTls(secrets: Secrets): Credential {
    const { ca, cert, key } = secrets;
    const last = this.#latest;
    if (last && last.secrets.ca === ca && last.secrets.cert === cert && last.secrets.key === key) {
      return { secrets, tls: last.tls };
    }
    try {
      if (ca && !ca.includes("-----END ")) throw new Error("the CA is not PEM");
      return { secrets, tls: createSecureContext({ ca, cert, key }) };
    } catch (error) {
      // A certificate and its key are not replaced in one step.
      if (last && !this.#fromPlugin)
        return { secrets: { ...last.secrets, token: secrets.token }, tls: last.tls };
      this.#fromPlugin = undefined;
      const problem = (error as { reason?: string }).reason ?? messageOf(error);
      throw new ConfigError(
        `The certificates of ${sourceOf(this.#config)} are not usable (${problem}): give PEM certificates, and the unencrypted key that matches the client's.`,
      );
    }
  }

  #authorization(secrets: Secrets): string | undefined {
    const token = secrets.token?.trim();
    const { basicAuth } = this.#config;
    if (!token) {
      return (
        basicAuth && `Basic ${Buffer.from(`${basicAuth.username}:${basicAuth.password}`).toString("base64")}`
      );
    }
    if (/^[ -~]+$/.test(token)) return `Bearer ${token}`;
    this.#fromPlugin = undefined;
    throw new ConfigError(
      `The token of ${sourceOf(this.#config)} holds a line break or another character that no token has: copy it again.`,
    );
  }
}
