// promtool only checks that these files exist, and a server that cannot read one fails its reload.
import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import type { Tls } from "../kinds/http.ts";
import { refuse } from "./refusal.ts";
import { secretText, sourceText } from "./sources.ts";
import type { Translation } from "./translation.ts";
import { filled } from "./values.ts";

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;
const CURVES = ["prime256v1", "secp384r1", "secp521r1"];

export function tlsOf(tls: Tls = {}, at: string, work: Translation): object | undefined {
  const { serverName, insecureSkipVerify, minVersion, maxVersion } = tls;
  const ca = sourceText(tls.ca, `${at}.ca`, work);
  const cert = sourceText(tls.cert, `${at}.cert`, work);
  const key = secretText(tls.keySecret, `${at}.keySecret`, work);
  if ((cert === undefined) !== (key === undefined))
    refuse("InvalidField", at, "needs both cert and keySecret, or neither");
  if (minVersion && maxVersion && minVersion > maxVersion)
    refuse("InvalidField", `${at}.minVersion`, "is above maxVersion");
  const chain = cert === undefined ? undefined : certificatesIn(cert, `${at}.cert`);
  // They are written afresh, which drops what only one of the two parsers would pass over.
  return filled({
    ca_file: ca === undefined ? undefined : work.file(certificatesIn(ca, `${at}.ca`).join("")),
    cert_file: chain && work.file(chain.join("")),
    key_file: chain && work.file(keyFor(chain[0], key ?? "", `${at}.keySecret`)),
    server_name: serverName || undefined,
    insecure_skip_verify: insecureSkipVerify || undefined,
    min_version: minVersion,
    max_version: maxVersion,
  });
}

function certificatesIn(text: string, at: string): [X509Certificate, ...X509Certificate[]] {
  const blocks = text.match(CERTIFICATE) ?? [];
  const [first, ...rest] = blocks.map(
    (block) =>
      attempt(() => new X509Certificate(block)) ??
      refuse("InvalidCertificate", at, "has a damaged certificate"),
  );
  if (!first) refuse("InvalidCertificate", at, "has no certificate in PEM form");
  if (!isUsable(attempt(() => first.publicKey)) || first.serialNumber.startsWith("-")) {
    refuse(
      "InvalidCertificate",
      at,
      "needs a certificate with a positive serial number, and an RSA, Ed25519, P-256, P-384 or P-521 key",
    );
  }
  return [first, ...rest];
}

function isUsable(key: KeyObject | undefined): boolean {
  const type = key?.asymmetricKeyType;
  return type === "rsa" || type === "ed25519" || CURVES.includes(key?.asymmetricKeyDetails?.namedCurve ?? "");
}

function keyFor(certificate: X509Certificate, text: string, at: string): string {
  const key =
    attempt(() => createPrivateKey(text.replace(/^\ufeff/, ""))) ??
    refuse("InvalidCertificate", at, "has no unencrypted private key in PEM form");
  if (!certificate.checkPrivateKey(key))
    refuse("InvalidCertificate", at, "is not the key of the certificate");
  return key.export({ type: "pkcs8", format: "pem" }).toString();
}

/** OpenSSL's errors say nothing that a user could act on. */
function attempt<T>(parse: () => T): T | undefined {
  try {
    return parse();
  } catch {
    return undefined;
  }
}
