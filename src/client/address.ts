import { BlockList, isIP } from "node:net";
import type { Environment } from "./environment.ts";
import { ConfigError } from "./errors.ts";

const DEFAULT_PORTS: Readonly<Record<string, number>> = {
  "http:": 80,
  "https:": 443,
  "socks5:": 1080,
  "socks5h:": 1080,
};

/** The host as sockets take it: an IPv6 address has no brackets. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

export function portOf(url: URL): number {
  return Number(url.port || DEFAULT_PORTS[url.protocol]);
}

export function serverUrl(server: string, source: string): URL {
  const url = URL.canParse(server) ? new URL(server) : undefined;
  if (url?.protocol === "https:" || url?.protocol === "http:") return url;
  throw new ConfigError(
    `The server ${JSON.stringify(server)} in ${source} is not a URL: write it as https://host:port.`,
  );
}

export function proxyUrl(proxy: string, source: string): URL {
  const url = URL.canParse(proxy) ? new URL(proxy) : undefined;
  if (url?.hostname && Object.hasOwn(DEFAULT_PORTS, url.protocol)) return url;
  // The text may hold a password, so it is not shown.
  throw new ConfigError(`The proxy in ${source} is not usable: give an http://, https:// or socks5:// URL.`);
}

/** The proxy that HTTPS_PROXY, HTTP_PROXY and NO_PROXY choose for a server, by kubectl's rules. */
export function proxyFromEnvironment(server: URL, env: Environment): string | undefined {
  const name = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const setting = env[name] || env[name.toLowerCase()];
  if (!setting) return undefined;
  const exempt = `127.0.0.0/8,::1,${env.NO_PROXY || env.no_proxy || ""}`.toLowerCase().split(",");
  if (server.hostname === "localhost" || exempt.some((rule) => exempts(rule.trim(), server)))
    return undefined;
  return proxyUrl(setting.includes("://") ? setting : `http://${setting}`, name).href;
}

function exempts(rule: string, server: URL): boolean {
  const host = hostOf(server);
  if (rule === "*") return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(rule) ?? [];
  if (network) return inSubnet(host, network, Number(bits));
  const [, name = rule, port] = isIP(rule) ? [] : (/^\[?(.*?)\]?(?::(\d+))?$/.exec(rule) ?? []);
  if (!name || (port && Number(port) !== portOf(server))) return false;
  if (isIP(name)) return inSubnet(host, name, isIP(name) === 4 ? 32 : 128);
  if (isIP(host)) return false;
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inSubnet(host: string, network: string, bits: number): boolean {
  const version = isIP(network);
  if (!version || version !== isIP(host) || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const subnet = new BlockList();
  subnet.addSubnet(network, bits, family);
  return subnet.check(host, family);
}
