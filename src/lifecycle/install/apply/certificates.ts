import { createPrivateKey, X509Certificate } from "node:crypto";
import type { Client } from "../../../client/api.ts";
import { Secret } from "../../../kinds/index.ts";
import type { Bundle } from "../../../packaging/olm/bundle.ts";
import type { ServingCertificate } from "../../../packaging/olm/placement.ts";
import { AUTHORITY_KEY, endpointsOf, secretNameOf, serviceNameOf } from "../../../packaging/olm/serving.ts";
import { createAuthority, issueCertificate, validityOf } from "../../../wire/certificates.ts";

const DAY = 86_400_000;
const LIFETIME = 730 * DAY;

export interface Certificates {
  readonly bySecret: Record<string, ServingCertificate>;
  /** Whether a certificate that Pods may be serving is being replaced. */
  readonly renewing: boolean;
}

/** The certificates that the bundle's Deployments need: those in their Secrets, or new ones past half their life. */
export async function certificatesFor(
  client: Client,
  namespace: string,
  bundle: Bundle,
  now: number,
): Promise<Certificates> {
  const bySecret: Record<string, ServingCertificate> = {};
  let renewing = false;
  for (const { name } of bundle.csv.spec.install.spec.deployments) {
    if (endpointsOf(bundle, name).length === 0) continue;
    const service = serviceNameOf(name);
    const host = `${service}.${namespace}.svc`;
    const { data = {} } = (await client.find(Secret, secretNameOf(name), { namespace })) ?? {};
    const text = (key: string): string => Buffer.from(data[key] ?? "", "base64").toString();
    const stored = { cert: text("tls.crt"), key: text("tls.key"), authorities: text(AUTHORITY_KEY) };
    const issuer = issuerOf(stored, host);
    if (issuer && now < halfLife(stored.cert)) {
      bySecret[secretNameOf(name)] = stored;
      continue;
    }
    // The authority signs once, and its key is not kept. The one before stays trusted while Pods restart.
    const authority = await createAuthority({ name: "setpoint-lifecycle", lifetime: LIFETIME });
    const hosts = [host, `${host}.cluster.local`, `${service}.${namespace}`];
    const identity = await issueCertificate(authority, { name: service, hosts, lifetime: LIFETIME });
    bySecret[secretNameOf(name)] = { ...identity, authorities: authority.cert + (issuer ?? "") };
    renewing ||= issuer !== undefined;
  }
  return { bySecret, renewing };
}

function halfLife(cert: string): number {
  const { issued, expires } = validityOf(cert);
  return (issued + expires) / 2;
}

/** The authority that signed the certificate, if the whole is fit to serve the host. */
function issuerOf({ cert, key, authorities }: ServingCertificate, host: string): string | undefined {
  try {
    const parsed = new X509Certificate(cert);
    if (!parsed.checkHost(host) || !parsed.checkPrivateKey(createPrivateKey(key))) return undefined;
    return authorities
      .split(/(?=-----BEGIN )/)
      .find((pem) => parsed.verify(new X509Certificate(pem).publicKey));
  } catch {
    return undefined;
  }
}
