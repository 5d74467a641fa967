import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import type { Environment } from "../../client/environment.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { decodeText, oneLine } from "../../wire/text.ts";
import { DOCKER_HUB } from "./reference.ts";

/** A password, an OAuth refresh token to trade for access, or a bearer token to send as it is. */
export type Credential =
  | { readonly username: string; readonly password: string }
  | { readonly identityToken: string }
  | { readonly registryToken: string };

const text = z.string().optional();
const Login = z.object({
  auth: text,
  username: text,
  password: text,
  identitytoken: text,
  registrytoken: text,
});
const DockerConfig = z.object({
  auths: z.record(z.string(), Login).nullish(),
  credHelpers: z.record(z.string(), z.string()).nullish(),
  credsStore: text,
});
const HelperReply = z.object({ Username: z.string(), Secret: z.string() });
const HUB_KEY = "https://index.docker.io/v1/";
const HELPER_SECONDS = 60;

/** What `docker login` stored for the registry, in its config.json or with a credential helper. */
export async function findCredential(registry: string, env: Environment): Promise<Credential | undefined> {
  const path = join(env.DOCKER_CONFIG || join(env.HOME || homedir(), ".docker"), "config.json");
  const { auths, credHelpers, credsStore } = readConfig(path);
  const helper = entryIn(credHelpers, registry) ?? credsStore;
  const kept = helper && (await askHelper(helper, registry === DOCKER_HUB ? HUB_KEY : registry, path, env));
  return kept || credentialOf(entryIn(auths, registry), registry, path);
}

/** The login for the registry in the text of a pull secret. No helper that it names is run. */
export function credentialIn(config: string, registry: string, source: string): Credential | undefined {
  const parsed = parseSecretly(DockerConfig, decodeText(config, source));
  if (!parsed)
    throw new SetpointError(`The text of ${source} is not Docker's JSON configuration: make it again.`);
  return credentialOf(entryIn(parsed.auths, registry), registry, source);
}

function entryIn<T>(table: Record<string, T> | null | undefined, registry: string): T | undefined {
  return Object.entries(table ?? {}).find(([key]) => hostIn(key) === registry)?.[1];
}

function credentialOf(
  login: z.infer<typeof Login> | undefined,
  registry: string,
  path: string,
): Credential | undefined {
  const { auth, username, password, identitytoken, registrytoken } = login ?? {};
  if (registrytoken) return { registryToken: registrytoken };
  if (identitytoken) return { identityToken: identitytoken };
  if (!auth) return username && password ? { username, password } : undefined;
  const pair = Buffer.from(auth, "base64").toString();
  const colon = pair.indexOf(":");
  if (colon > 0) return { username: pair.slice(0, colon), password: pair.slice(colon + 1) };
  throw new SetpointError(
    `The "auth" of ${registry} in ${path} is not user:password in base64: log in again.`,
  );
}

function hostIn(key: string): string {
  const host = key.replace(/^https?:\/\//, "").replace(/\/.*/, "");
  return host === "index.docker.io" ? DOCKER_HUB : host;
}

function readConfig(path: string): z.infer<typeof DockerConfig> {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    if (["ENOENT", "ENOTDIR"].includes((error as NodeJS.ErrnoException).code ?? "")) return {};
    throw new SetpointError(`Cannot read ${path} (${messageOf(error)}): mend it, or set DOCKER_CONFIG.`);
  }
  const config = parseSecretly(DockerConfig, decodeText(bytes, path).trim() || "{}");
  if (config) return config;
  throw new SetpointError(
    `${path} is not Docker's JSON configuration: mend it, or remove it and log in again.`,
  );
}

/** Gives no reason, as a parser's would quote the text. */
function parseSecretly<T>(shape: z.ZodType<T>, json: string): T | undefined {
  try {
    return shape.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}

function askHelper(
  name: string,
  server: string,
  path: string,
  env: Environment,
): Promise<Credential | undefined> {
  const program = `docker-credential-${name}`;
  return new Promise((resolve, reject) => {
    const fail = (problem: string, remedy: string): void =>
      reject(new SetpointError(`The credential helper ${oneLine(program, 80)} ${problem}: ${remedy}.`));
    if (!/^[\w.-]+$/.test(name)) return fail("is not a plain name", `correct it in ${path}`);
    const options = { env, timeout: HELPER_SECONDS * 1000, killSignal: "SIGKILL" } as const;
    const child = execFile(program, ["get"], options, (error, stdout, stderr) => {
      if (error?.code === "ENOENT")
        return fail("is not on the PATH", `install it, or remove it from ${path}`);
      if (error?.killed) return fail(`gave no answer in ${HELPER_SECONDS} s`, "unlock its store");
      if (error) {
        if (/credentials not found/i.test(stdout + stderr)) return resolve(undefined);
        const said = oneLine(stderr || stdout.replace(/\{.*/s, "") || `exit code ${error.code}`, 200);
        return fail(`failed (${said})`, `log in to ${server} again`);
      }
      const reply = parseSecretly(HelperReply, stdout);
      if (!reply) return fail("gave no Username and Secret", "update it");
      const { Username: username, Secret: password } = reply;
      if (!password) return resolve(undefined);
      resolve(username === "<token>" ? { identityToken: password } : { username, password });
    });
    // A helper may exit without reading.
    child.stdin?.on("error", () => {}).end(server);
  });
}
