// Authentication, proxies and redirects, as the settings of Prometheus's HTTP client.
import type { Http, Proxying } from "../kinds/http.ts";
import { quote, refuse } from "./refusal.ts";
import { secretText, sourceText } from "./sources.ts";
import { tlsOf } from "./tls.ts";
import { TRUST, type Translation } from "./translation.ts";
import { filled } from "./values.ts";

/** What both Go's parser and the WHATWG's take for the same URL. */
const PLAIN_URL =
  /^[a-z0-9]+:\/\/(?:[\w.~!$&'()*+,;=:%-]+@)?(?:[\w.-]+|\[[\da-f:.]+\])(?::\d+)?(?:[/?][!-~]*)?$/i;

export function httpOf(http: Http, at: string, work: Translation): object {
  const { confined } = work.policy;
  if (confined && http.followRedirects)
    work.warn(`${at}.followRedirects`, `is off, since a redirect can lead anywhere: ${TRUST}`);
  return {
    ...credentialsOf(http, at, work),
    ...proxyOf(http, at, work),
    tls_config: tlsOf(http.tlsConfig, `${at}.tlsConfig`, work),
    follow_redirects: confined ? false : http.followRedirects,
    enable_http2: http.enableHttp2,
  };
}

function credentialsOf(http: Http, at: string, work: Translation): object {
  const { basicAuth, authorization, bearerTokenSecret, oauth2 } = http;
  const methods = Object.entries({
    basicAuth: filled(basicAuth),
    authorization: filled(authorization),
    bearerTokenSecret: bearerTokenSecret?.name,
    oauth2,
  }).flatMap(([name, given]) => (given ? [name] : []));
  if (methods.length > 1) refuse("InvalidField", at, `has ${methods.join(" and ")}: keep one`);
  const here = `${at}.${methods[0]}`;
  if (oauth2) return { oauth2: oauth2Of(oauth2, here, work) };
  if (methods[0] === "basicAuth") {
    const username = secretText(basicAuth?.username, `${here}.username`, work);
    return { basic_auth: { username, password: secretText(basicAuth?.password, `${here}.password`, work) } };
  }
  if (methods.length === 0) return {};
  const type = authorization?.type?.trim() || "Bearer";
  if (type.toLowerCase() === "basic")
    refuse("InvalidField", `${here}.type`, "cannot be Basic: use basicAuth");
  const token = secretText(authorization?.credentials ?? bearerTokenSecret, here, work);
  // A Secret made from a file usually ends in a line break, which no header can hold.
  const credentials = token?.trim() ?? refuse("InvalidField", `${here}.credentials`, "is needed");
  return { authorization: { type, credentials } };
}

function oauth2Of(oauth2: NonNullable<Http["oauth2"]>, at: string, work: Translation): object {
  const { tokenUrl, scopes, endpointParams } = oauth2;
  checkUrl(tokenUrl, ["http", "https"], `${at}.tokenUrl`);
  if (work.policy.confined?.tokenUrls.includes(tokenUrl) === false) {
    refuse(
      "NotAllowed",
      `${at}.tokenUrl`,
      "would have Prometheus call an address of the monitor's choice: list it in the Prometheus's spec.tenancy.tokenUrls",
    );
  }
  const needed = (field: string): never =>
    refuse("InvalidField", `${at}.${field}`, "must name a value that is not empty");
  return {
    client_id: sourceText(oauth2.clientId, `${at}.clientId`, work) || needed("clientId"),
    client_secret: secretText(oauth2.clientSecret, `${at}.clientSecret`, work) || needed("clientSecret"),
    token_url: tokenUrl,
    scopes: filled(scopes),
    endpoint_params: filled(endpointParams),
    tls_config: tlsOf(oauth2.tlsConfig, `${at}.tlsConfig`, work),
    ...proxyOf(oauth2, at, work),
  };
}

function proxyOf(proxy: Proxying, at: string, work: Translation): object {
  const { proxyUrl, noProxy, proxyFromEnvironment } = proxy;
  const headers = Object.entries(proxy.proxyConnectHeader ?? {});
  if (noProxy && !proxyUrl) refuse("InvalidField", `${at}.noProxy`, "needs proxyUrl");
  if (!proxyUrl && !proxyFromEnvironment)
    return headers.length > 0 ? refuse("InvalidField", `${at}.proxyConnectHeader`, "needs proxyUrl") : {};
  const here = `${at}.${proxyUrl ? "proxyUrl" : "proxyFromEnvironment"}`;
  if (work.policy.confined)
    refuse("NotAllowed", here, `would send scrapes to another address: remove it, or ${TRUST}`);
  if (proxyUrl && proxyFromEnvironment)
    refuse("InvalidField", at, "has proxyUrl and proxyFromEnvironment: keep one");
  if (proxyUrl) checkUrl(proxyUrl, ["http", "https", "socks5"], here);
  const values = headers.map(([name, refs]) => {
    const texts = refs.map((ref) => secretText(ref, `${at}.proxyConnectHeader[${quote(name)}]`, work) ?? "");
    return [name, texts] as const;
  });
  return {
    proxy_url: proxyUrl || undefined,
    no_proxy: work.needing("2.43", `${at}.noProxy`, noProxy || undefined),
    proxy_from_environment: work.needing("2.43", here, proxyFromEnvironment || undefined),
    proxy_connect_header: work.needing(
      "2.43",
      `${at}.proxyConnectHeader`,
      filled(Object.fromEntries(values)),
    ),
  };
}

/** The message leaves the URL out, since it may hold a password. */
function checkUrl(url: string, schemes: readonly string[], at: string): void {
  const isKnown = schemes.some((scheme) => url.startsWith(`${scheme}://`));
  if (isKnown && PLAIN_URL.test(url) && !/%(?![\da-f]{2})/i.test(url) && URL.canParse(url)) return;
  refuse("InvalidField", at, `must be a URL whose scheme is ${schemes.join(" or ")}`);
}
