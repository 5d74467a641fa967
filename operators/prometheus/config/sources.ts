// The Secrets and ConfigMaps that a monitor names. They are always those of its own namespace.
import { isUtf8 } from "node:buffer";
import type { Http, KeyRef, Proxying, Source, Tls } from "../kinds/http.ts";
import { quote, refuse } from "./refusal.ts";
import type { Sources } from "./translation.ts";

interface Reading {
  readonly sources: Sources;
  readonly policy: { readonly namespace: string };
}

const LONGEST_VALUE = 512 * 1024;

/** The keys under which `Sources` must hold what these settings name. */
export function sourcesOf({ basicAuth, authorization, bearerTokenSecret, oauth2, ...rest }: Http): string[] {
  const ofConnection = ({
    tlsConfig,
    proxyConnectHeader = {},
  }: Proxying & { tlsConfig?: Tls }): (Source | undefined)[] => [
    tlsConfig?.ca,
    tlsConfig?.cert,
    ...[tlsConfig?.keySecret, ...Object.values(proxyConnectHeader).flat()].map((secret) => ({ secret })),
  ];
  const secrets = [
    basicAuth?.username,
    basicAuth?.password,
    authorization?.credentials,
    bearerTokenSecret,
    oauth2?.clientSecret,
  ];
  return [
    ...secrets.map((secret): Source => ({ secret })),
    oauth2?.clientId,
    ...ofConnection(rest),
    ...ofConnection(oauth2 ?? {}),
  ].flatMap((source) => [
    ...(source?.secret?.name ? [`Secret/${source.secret.name}`] : []),
    ...(source?.configMap?.name ? [`ConfigMap/${source.configMap.name}`] : []),
  ]);
}

export function secretText(ref: KeyRef | undefined, at: string, work: Reading): string | undefined {
  return ref?.name ? read("Secret", ref, at, work) : undefined;
}

export function sourceText(
  { secret, configMap }: Source = {},
  at: string,
  work: Reading,
): string | undefined {
  if (secret?.name && configMap?.name) refuse("InvalidField", at, "has both secret and configMap: keep one");
  return configMap?.name ? read("ConfigMap", configMap, at, work) : secretText(secret, at, work);
}

function read(kind: "Secret" | "ConfigMap", { name = "", key }: KeyRef, at: string, work: Reading): string {
  const data = work.sources.get(`${kind}/${name}`);
  const title = `the ${kind} ${quote(name)}`;
  if (!data)
    refuse(`${kind}Missing`, at, `names ${title}, which is not in namespace ${work.policy.namespace}`);
  const value = Object.hasOwn(data, key) ? data[key] : undefined;
  if (!value) refuse(`${kind}Missing`, at, `names the key ${quote(key)}, which ${title} lacks`);
  if (value.length > LONGEST_VALUE)
    refuse("TooLarge", at, `names a value of over ${LONGEST_VALUE / 1024} KiB`);
  if (!isUtf8(value))
    refuse("InvalidField", at, `names the key ${quote(key)} of ${title}, which is not UTF-8 text`);
  return value.toString();
}
