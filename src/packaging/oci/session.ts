import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { type Environment, environment } from "../../client/environment.ts";
import { SetpointError } from "../../wire/errors.ts";
import { oneLine } from "../../wire/text.ts";
import { readSmall } from "./content.ts";
import { type Credential, findCredential } from "./credentials.ts";
import { bodyOf, type Call, isLoopback, type Network, NOT_TLS, send, Unreachable } from "./http.ts";
import { DOCKER_HUB, type Reference } from "./reference.ts";

export interface RegistryOptions {
  /** Where Docker's configuration, its helpers and any proxy are found. */
  readonly env?: Environment | undefined;
  /** Replaces Docker's files and helpers, as with a Pod's pull secret. */
  readonly credential?: ((registry: string) => Promise<Credential | undefined>) | undefined;
  /** Registries that may be spoken to without TLS. Those on loopback always may. */
  readonly insecure?: readonly string[] | undefined;
  readonly silenceMs?: number | undefined;
  readonly signal?: AbortSignal | undefined;
  /** Throws for an IP address that must not be connected to. */
  readonly guard?: Network["guard"];
}

const RETRY_MS = [250, 1000];
const PASSING = [429, 500, 502, 503, 504];
const REDIRECTS = [301, 302, 303, 307, 308];
const MAX_REDIRECTS = 5;
const token = z.string().regex(/^[!-~]*$/);
const Grant = z.object({ token: token.optional(), access_token: token.optional() });
const Refusal = z.object({ errors: z.array(z.object({ message: z.string() })) });

/** Requests to one repository of a registry, logged in as the registry demands. */
export class Session {
  readonly #reference: Reference;
  readonly #scope: string;
  readonly #options: RegistryOptions;
  readonly #network: Network;
  #origin: URL;
  #authorization: string | undefined;
  #credential: Promise<Credential | undefined> | undefined;

  constructor(reference: Reference, access: "pull" | "pull,push", options: RegistryOptions) {
    const { env = environment(), silenceMs = 60_000, signal, guard } = options;
    const { registry, repository } = reference;
    this.#reference = reference;
    this.#scope = `repository:${repository}:${access}`;
    this.#options = options;
    this.#network = { env, silenceMs, signal, guard };
    this.#origin = new URL(`https://${registry === DOCKER_HUB ? "registry-1.docker.io" : registry}`);
  }

  /** Finds out whether the registry speaks TLS. Call it first. */
  async greet(): Promise<this> {
    const { registry } = this.#reference;
    if (!isLoopback(this.#origin) && !this.#options.insecure?.includes(registry)) return this;
    try {
      (await send({ method: "GET", url: new URL("/v2/", this.#origin) }, this.#network)).destroy();
    } catch (error) {
      const plain = error instanceof Unreachable && (NOT_TLS.test(error.code) || /^ECONN/.test(error.code));
      if (!plain) throw error;
      this.#origin = new URL(`http://${registry}`);
    }
    return this;
  }

  url(path: string): URL {
    return new URL(`/v2/${this.#reference.repository}/${path}`, this.#origin);
  }

  /** An address that the registry gave. It must not lead out of TLS. */
  follow(address: string | undefined, from: URL): URL {
    const url = address && URL.canParse(address, from.href) ? new URL(address, from) : undefined;
    if (url && ["https:", this.#origin.protocol].includes(url.protocol)) return url;
    throw new SetpointError(
      `The registry ${this.#reference.registry} points to ${url ? `${url.protocol}//${url.host}, which is not HTTPS` : "no valid address"}: have its owner correct its configuration.`,
    );
  }

  /** Sends the request. Any status but 2xx and those `allowed` is an error about `doing`. */
  async request(call: Call, doing: string, allowed: readonly number[] = []): Promise<IncomingMessage> {
    let response = await this.#persist(call);
    const challenge = response.headers["www-authenticate"];
    if (response.statusCode === 401 && challenge && call.url.origin === this.#origin.origin) {
      response.destroy();
      this.#authorization = await this.#answer(challenge, doing);
      response = await this.#persist(call);
    }
    let { url } = call;
    for (let hops = 0; hops < MAX_REDIRECTS && REDIRECTS.includes(response.statusCode ?? 0); hops++) {
      url = this.follow(response.destroy().headers.location, url);
      response = await this.#persist({ ...call, url });
    }
    const status = response.statusCode ?? 0;
    if ((status >= 200 && status < 300) || allowed.includes(status)) return response;
    throw await this.#refusal(response, doing);
  }

  /** Tries again after a fault that may pass. Only the registry itself is sent the authorization. */
  async #persist(call: Call): Promise<IncomingMessage> {
    const authorization = call.url.origin === this.#origin.origin ? this.#authorization : undefined;
    const signed = { ...call, headers: { ...(authorization && { authorization }), ...call.headers } };
    for (const pause of RETRY_MS) {
      try {
        const response = await send(signed, this.#network);
        if (!PASSING.includes(response.statusCode ?? 0)) return response;
        response.destroy();
      } catch (error) {
        if (!(error instanceof Unreachable && ["ECONNRESET", "EPIPE"].includes(error.code))) throw error;
      }
      await sleep(pause, undefined, { signal: this.#network.signal });
    }
    return send(signed, this.#network);
  }

  async #answer(challenge: string, doing: string): Promise<string | undefined> {
    const { registry } = this.#reference;
    this.#credential ??= this.#options.credential?.(registry) ?? findCredential(registry, this.#network.env);
    const credential = await this.#credential;
    const pair = credential && "password" in credential && `${credential.username}:${credential.password}`;
    const basic = pair ? `Basic ${Buffer.from(pair).toString("base64")}` : undefined;
    if (!/(^|,)\s*bearer\s/i.test(challenge)) return basic;
    if (credential && "registryToken" in credential) return `Bearer ${credential.registryToken}`;
    const parameter = (name: string): string | undefined => {
      const match = new RegExp(`bearer\\s(?:.*?[\\s,])??${name}=(?:"([^"]*)"|([^\\s,]+))`, "i").exec(
        challenge,
      );
      return match?.[1] ?? match?.[2];
    };
    const url = this.follow(parameter("realm"), this.#origin);
    const service = parameter("service");
    const asked = { ...(service && { service }), scope: this.#scope };
    let call: Call = { method: "GET", url, headers: basic ? { authorization: basic } : {} };
    if (credential && "identityToken" in credential) {
      const grant = {
        grant_type: "refresh_token",
        refresh_token: credential.identityToken,
        client_id: "setpoint",
      };
      const form = Buffer.from(new URLSearchParams({ ...asked, ...grant }).toString());
      const headers = { "content-type": "application/x-www-form-urlencoded", "content-length": form.length };
      call = { method: "POST", url, headers, body: () => [form] };
    } else {
      for (const [name, value] of Object.entries(asked)) url.searchParams.set(name, value);
    }
    this.#authorization = undefined;
    const response = await this.#persist(call);
    if (response.statusCode !== 200) throw await this.#refusal(response, doing);
    const granted = Grant.safeParse(await jsonOf(response, url)).data;
    const bearer = granted?.token || granted?.access_token;
    if (bearer) return `Bearer ${bearer}`;
    throw new SetpointError(
      `Cannot ${doing}: ${url.host} gave no token. Ask the registry's owner to check it.`,
    );
  }

  async #refusal(response: IncomingMessage, doing: string): Promise<SetpointError> {
    const { registry } = this.#reference;
    const status = response.statusCode ?? 0;
    const said = Refusal.safeParse(await jsonOf(response, this.#origin)).data?.errors[0]?.message;
    let remedy =
      status === 404 ? "check the name and the tag" : "try again later, or ask the registry's owner";
    if ((status === 401 || status === 403) && this.#options.credential) {
      remedy = (await this.#credential)
        ? "check the name, and the login in the pull secret"
        : `no credentials were found for ${registry}, so add its login to the pull secret or check the name`;
    } else if (status === 401 || status === 403) {
      remedy = (await this.#credential)
        ? `check the name and your rights, or run "docker login ${registry}" again`
        : `no credentials were found, so run "docker login ${registry}" or check the name`;
    }
    return new SetpointError(
      `Cannot ${doing} (${status}${said ? `, ${oneLine(said, 120)}` : ""}): ${remedy}.`,
    );
  }
}

async function jsonOf(response: IncomingMessage, url: URL): Promise<unknown> {
  try {
    return JSON.parse((await readSmall(bodyOf(response, url), url.host)).toString());
  } catch {
    return undefined;
  }
}
