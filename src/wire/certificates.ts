import {
  createPrivateKey,
  generateKeyPairSync,
  type KeyObject,
  randomBytes,
  webcrypto,
  X509Certificate,
} from "node:crypto";
import { isIP } from "node:net";
import type * as X509 from "@peculiar/x509";
import { type Duration, milliseconds } from "./duration.ts";

/** A certificate and its private key, as PEM text. */
export interface Identity {
  readonly cert: string;
  readonly key: string;
}

export interface AuthorityOptions {
  readonly name: string;
  readonly lifetime: Duration;
}

export interface CertificateOptions extends AuthorityOptions {
  /** The names and addresses that it serves. With none, it is a client certificate. */
  readonly hosts?: readonly string[];
  /** One that serves is a client certificate as well. */
  readonly alsoClient?: boolean;
  /** Organisations, which Kubernetes reads as the user's groups. */
  readonly groups?: readonly string[];
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
/** A peer whose clock is behind must still accept a new certificate. */
const BACKDATED_BY = 3600_000;

/** Makes a self-signed certificate authority. */
export async function createAuthority(options: AuthorityOptions): Promise<Identity> {
  const x509 = await library();
  return sign(options, undefined, [
    new x509.BasicConstraintsExtension(true, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign | x509.KeyUsageFlags.cRLSign, true),
  ]);
}

/** Issues a serving or client certificate from an authority that `createAuthority` made. */
export async function issueCertificate(authority: Identity, options: CertificateOptions): Promise<Identity> {
  const x509 = await library();
  const { serverAuth, clientAuth } = x509.ExtendedKeyUsage;
  const names = (options.hosts ?? []).map((value) => ({ type: isIP(value) ? "ip" : "dns", value }) as const);
  return sign(options, authority, [
    new x509.BasicConstraintsExtension(false, undefined, true),
    new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
    new x509.ExtendedKeyUsageExtension([
      ...(names.length > 0 ? [serverAuth] : []),
      ...(names.length === 0 || options.alsoClient ? [clientAuth] : []),
    ]),
    ...(names.length > 0 ? [new x509.SubjectAlternativeNameExtension(names)] : []),
  ]);
}

/** When one of our certificates was issued, and when any certificate expires, as milliseconds since 1970. */
export function validityOf(cert: string): { readonly issued: number; readonly expires: number } {
  const { validFrom, validTo } = new X509Certificate(cert);
  return { issued: Date.parse(validFrom) + BACKDATED_BY, expires: Date.parse(validTo) };
}

async function library(): Promise<typeof X509> {
  await import("reflect-metadata");
  return import("@peculiar/x509");
}

async function sign(
  { name, groups = [], lifetime }: CertificateOptions,
  authority: Identity | undefined,
  extensions: readonly X509.Extension[],
): Promise<Identity> {
  const x509 = await library();
  const pair = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const publicKey = new x509.PublicKey(
    new Uint8Array(pair.publicKey.export({ type: "spki", format: "der" })),
  );
  // As plain strings, the library would read "#", quotes and backslashes as syntax.
  const subject = new x509.Name([
    ...groups.map((group) => ({ O: [{ utf8String: group }] })),
    { CN: [{ utf8String: name }] },
  ]);
  const issuer = authority && new x509.X509Certificate(authority.cert);
  const certificate = await x509.X509CertificateGenerator.create({
    serialNumber: `01${randomBytes(15).toString("hex")}`,
    subject,
    issuer: issuer?.subjectName ?? subject,
    notBefore: new Date(Date.now() - BACKDATED_BY),
    notAfter: new Date(Date.now() + milliseconds(lifetime)),
    signingAlgorithm: ALGORITHM,
    publicKey,
    signingKey: await signingKey(authority ? createPrivateKey(authority.key) : pair.privateKey),
    extensions: [
      ...extensions,
      await x509.SubjectKeyIdentifierExtension.create(publicKey),
      await x509.AuthorityKeyIdentifierExtension.create(issuer?.publicKey ?? publicKey),
    ],
  });
  return {
    cert: `${certificate.toString("pem")}\n`,
    key: pair.privateKey.export({ type: "sec1", format: "pem" }).toString(),
  };
}

function signingKey(key: KeyObject): Promise<webcrypto.CryptoKey> {
  const bytes = key.export({ type: "pkcs8", format: "der" });
  return webcrypto.subtle.importKey("pkcs8", bytes, ALGORITHM, false, ["sign"]);
}
