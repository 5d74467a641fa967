import { delimiter, join } from "node:path";
import { oneLine } from "../wire/text.ts";
import { proxyFromEnvironment, proxyUrl, serverUrl } from "./address.ts";
import type { ClusterConfig, ExecPlugin, Impersonation } from "./cluster-config.ts";
import { type Environment, environment } from "./environment.ts";
import { ConfigError } from "./errors.ts";
import { readCredentialFile, readIfPresent } from "./files.ts";
import { type Kubeconfig, readKubeconfigs, type Section } from "./kubeconfig.ts";

export type { ClusterConfig } from "./cluster-config.ts";

/** Where to look for a cluster. */
export interface ConfigOptions {
  /** A file to use alone, in place of KUBECONFIG and ~/.kube/config. */
  readonly kubeconfig?: string;
  /** A context to use in place of the current one. */
  readonly context?: string;
  /** The process's environment by default. */
  readonly env?: Environment;
  /** Where a pod's service account is mounted, if not in the usual place. */
  readonly serviceAccountFolder?: string;
}

const SERVICE_ACCOUNT_FOLDER = "/var/run/secrets/kubernetes.io/serviceaccount";
const EXEC_VERSIONS = ["client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"];

/** Finds the cluster as kubectl does: the given file, KUBECONFIG, ~/.kube/config, then the pod's account. */
export async function loadConfig(options: ConfigOptions = {}): Promise<ClusterConfig> {
  const { kubeconfig, env = environment() } = options;
  const paths = kubeconfig ? [kubeconfig] : defaultPaths(env);
  const merged = await readKubeconfigs(paths);
  if (kubeconfig && merged.files.length === 0) {
    throw new ConfigError(`The kubeconfig ${kubeconfig} does not exist: check the path.`);
  }
  const context = options.context || merged.currentContext;
  if (merged.files.length > 0 && context) return withFileContents(fromContext(merged, context, env));
  if (!kubeconfig && !context && env.KUBERNETES_SERVICE_HOST && env.KUBERNETES_SERVICE_PORT) {
    return withFileContents(await inCluster(options.serviceAccountFolder ?? SERVICE_ACCOUNT_FOLDER, env));
  }
  if (merged.context.size > 0) {
    throw new ConfigError(
      `No current context is set in ${merged.files.join(", ")}: pass --context with one of ${names(merged.context)}.`,
    );
  }
  throw new ConfigError(
    `No cluster is configured${paths.length > 0 ? ` in ${paths.join(", ")}` : ""}: point KUBECONFIG or --kubeconfig at a kubeconfig, or use a local cluster with "setpoint dev".`,
  );
}

function defaultPaths(env: Environment): string[] {
  if (env.KUBECONFIG) return env.KUBECONFIG.split(delimiter).filter(Boolean);
  const home = env.HOME || env.USERPROFILE;
  return home ? [join(home, ".kube", "config")] : [];
}

function names(sections: Map<string, Section>): string {
  return oneLine([...sections.keys()].map((name) => JSON.stringify(name)).join(", ")) || "none";
}

async function inCluster(folder: string, env: Environment): Promise<ClusterConfig> {
  const { KUBERNETES_SERVICE_HOST: host = "", KUBERNETES_SERVICE_PORT: port } = env;
  const server = `https://${host.includes(":") ? `[${host}]` : host}:${port}`;
  const files = { token: join(folder, "token"), ca: join(folder, "ca.crt") };
  if ((await readIfPresent(files.token)) === undefined) {
    throw new ConfigError(
      `No cluster is configured, and this pod has no token at ${files.token}: set automountServiceAccountToken to true, or point KUBECONFIG at a kubeconfig.`,
    );
  }
  return {
    server,
    namespace: env.POD_NAMESPACE || (await readIfPresent(join(folder, "namespace")))?.trim() || "default",
    files,
    proxy: proxyFromEnvironment(serverUrl(server, "KUBERNETES_SERVICE_HOST"), env),
    source: "the pod's service account",
  };
}

function fromContext(merged: Kubeconfig, contextName: string, env: Environment): ClusterConfig {
  const named = (type: "cluster" | "user" | "context", name: string): Section => {
    const section = merged[type].get(name);
    if (section) return section;
    throw new ConfigError(
      `There is no ${type} ${JSON.stringify(name)} in ${merged.files.join(", ")}: define it, or name one that is there (${names(merged[type])}).`,
    );
  };
  const context = named("context", contextName);
  const cluster = named("cluster", context.text("cluster") ?? context.refuse("names no cluster: add one"));
  const userName = context.text("user");
  // Like kubectl, go on without a user that is not defined: "kubectl proxy" needs none.
  const user = userName === undefined ? undefined : merged.user.get(userName);
  const source = `context ${JSON.stringify(contextName)} in ${context.file}`;

  const trust = pem(cluster, "certificate-authority");
  const insecure = cluster.flag("insecure-skip-tls-verify");
  const trusts = Boolean(trust.data ?? trust.file);
  if (insecure && trusts) cluster.refuse("has both a CA and insecure-skip-tls-verify: remove one");
  const address = cluster.text("server")?.trim() ?? cluster.refuse("has no server: add its URL");
  const server = address.includes("://") ? address : `${trusts || insecure ? "https" : "http"}://${address}`;
  const url = serverUrl(server, source);
  const proxy = cluster.text("proxy-url");
  const config: ClusterConfig = {
    server,
    namespace: context.text("namespace") ?? "default",
    proxy: proxy ? proxyUrl(proxy, source).href : proxyFromEnvironment(url, env),
    impersonate: user && impersonation(user),
    source,
  };
  // Like kubectl, never send credentials in the clear.
  if (url.protocol === "http:") return config;
  const identity = user && credentials(user, cluster, env);
  return {
    ...config,
    ...identity,
    ca: trust.data,
    files: { ...identity?.files, ca: trust.file },
    insecure,
    tlsServerName: cluster.text("tls-server-name"),
  };
}

function pem(section: Section, key: string): { data?: string; file?: string } {
  const [data, file] = [section.base64(`${key}-data`), section.path(key)];
  if (data && file) section.refuse(`has both ${key} and ${key}-data: remove one`);
  return { data, file };
}

function credentials(user: Section, cluster: Section, env: Environment): Partial<ClusterConfig> {
  if (user.raw("auth-provider")) {
    user.refuse(
      "has an auth-provider, which is not supported: use an exec plugin such as kubelogin or gke-gcloud-auth-plugin",
    );
  }
  const [cert, key] = [pem(user, "client-certificate"), pem(user, "client-key")];
  if ((cert.data || cert.file) && !(key.data || key.file)) {
    user.refuse("has a client certificate and no key: add client-key or client-key-data");
  }
  const [token, username] = [user.text("token"), user.text("username")];
  if (token && username) user.refuse("has both a token and a username: remove one");
  return {
    cert: cert.data,
    key: key.data,
    token,
    files: { cert: cert.file, key: key.file, token: user.path("tokenFile") },
    basicAuth: username ? { username, password: user.text("password") ?? "" } : undefined,
    exec: user.raw("exec") ? execPlugin(user.section("exec"), cluster, env) : undefined,
  };
}

function impersonation(user: Section): Impersonation | undefined {
  const extras = user.section("as-user-extra");
  const extra = Object.fromEntries(extras.keys().map((key) => [key, extras.texts(key)]));
  const [name, uid, groups] = [user.text("as"), user.text("as-uid"), user.texts("as-groups")];
  if (name) return { user: name, uid, groups, extra };
  if (uid || groups.length > 0 || extras.keys().length > 0) user.refuse('impersonates no user: add "as"');
  return undefined;
}

function execPlugin(exec: Section, cluster: Section, env: Environment): ExecPlugin {
  const apiVersion = exec.text("apiVersion") ?? "";
  if (!EXEC_VERSIONS.includes(apiVersion)) {
    exec.refuse(`has the apiVersion ${JSON.stringify(apiVersion)}: use ${EXEC_VERSIONS.join(" or ")}`);
  }
  const command = exec.text("command") ?? exec.refuse("has no command: add one");
  const interactiveMode = exec.text("interactiveMode") ?? "IfAvailable";
  if (interactiveMode !== "Never" && interactiveMode !== "IfAvailable" && interactiveMode !== "Always") {
    exec.refuse("has an unknown interactiveMode: use Never, IfAvailable or Always");
  }
  const added = exec
    .sections("env")
    .map((item) => [item.text("name") ?? item.refuse("has no name: add one"), item.text("value") ?? ""]);
  return {
    apiVersion,
    command: /[\\/]/.test(command) ? (exec.path("command") ?? command) : command,
    args: exec.texts("args"),
    env: { ...env, ...Object.fromEntries(added) },
    interactiveMode,
    installHint: exec.text("installHint"),
    provideClusterInfo: exec.flag("provideClusterInfo"),
    clusterExtension: cluster
      .sections("extensions")
      .find((item) => item.text("name") === "client.authentication.k8s.io/exec")
      ?.raw("extension"),
  };
}

/** Reads the files now, so that a wrong path is reported before any request. */
async function withFileContents(config: ClusterConfig): Promise<ClusterConfig> {
  const contents: Record<string, string> = {};
  for (const [field, path] of Object.entries(config.files ?? {})) {
    if (!path) continue;
    const text = await readCredentialFile(path, config.source ?? "the kubeconfig");
    contents[field] = field === "token" ? text.trim() : text;
  }
  return { ...config, ...contents };
}
