import { createPrivateKey, X509Certificate } from "node:crypto";
import { isIP } from "node:net";
import { type ConfigMap, Secret } from "../kinds/index.ts";
import type { ChildOptions } from "../runtime/context.ts";
import { createAuthority, type Identity, issueCertificate, validityOf } from "../wire/certificates.ts";
import { type Duration, milliseconds } from "../wire/duration.ts";
import { digest } from "../wire/names.ts";
import type { Labels } from "../wire/selector.ts";
import { openLedger } from "./ledger.ts";
import type { Owning } from "./owning.ts";
import { advanced, authorityLifetime, bundleOf, type Trust, trustSchema } from "./trust.ts";

/** One certificate, kept in a Secret with `tls.crt`, `tls.key` and `ca.crt`. */
export interface Leaf {
  readonly secret: string;
  readonly commonName: string;
  /** Names and addresses that it serves. Every leaf also works as a client's. */
  readonly hosts?: readonly string[];
}

/** An authority, and the certificates that it should sign. */
export interface CertificatesOptions<Name extends string> extends ChildOptions {
  /** The Secret that holds the authority. It is retained by default. */
  readonly authority: string;
  readonly leaves: Readonly<Record<Name, Leaf>>;
  /** Of a leaf, which is renewed halfway through. */
  readonly lifetime: Duration;
  /** Any change to this text replaces the authority, with no pause for clients. */
  readonly rotation?: string;
  /** Whether every server has loaded this epoch. A rotation goes on only then. */
  readonly isLoaded: (epoch: string) => boolean;
  readonly labels?: Labels;
}

/** What `certificates` keeps issued. */
export interface Certificates<Name extends string> {
  /** Changes at each stage of a rotation of the authority, and not when leaves are renewed. */
  readonly epoch: string;
  /** As PEM, ready for `tls.connect`. */
  readonly leaves: Readonly<
    Record<Name, { readonly ca: string; readonly cert: string; readonly key: string }>
  >;
}

/** Keeps a private authority and its certificates, and renews both. Call it at least hourly. */
export async function certificates<Name extends string>(
  ctx: Owning<typeof ConfigMap | typeof Secret>,
  options: CertificatesOptions<Name>,
): Promise<Certificates<Name>> {
  const { authority: name, rotation = "", labels, retain, adopt } = options;
  const [now, lifetime] = [Date.now(), milliseconds(options.lifetime)];
  const wanted = Object.entries<Leaf>(options.leaves);
  const secrets = await ctx.children(Secret);
  const held = ({ secret }: Leaf): Held => heldIn(secrets.find(({ metadata }) => metadata.name === secret));
  const newAuthority = (): Promise<Identity> =>
    createAuthority({
      name: `setpoint-${digest(`${name} ${now}`, 12)}`,
      lifetime: authorityLifetime(lifetime),
    });
  // If only the authority's Secret was deleted, servers still trust it: so it is rotated out, not replaced.
  const initial = async (): Promise<Trust> => {
    const [lost] = wanted.flatMap(([, leaf]) => issuerOf(held(leaf)) ?? []);
    return {
      format: 1,
      current: lost ? { cert: lost } : await newAuthority(),
      since: now,
      rotation,
      urgent: false,
    };
  };
  const ledger = await openLedger(ctx, {
    name,
    secret: true,
    labels,
    schema: trustSchema,
    initial,
    retain,
    adopt,
  });
  const loaded = options.isLoaded(epochOf(ledger.value));
  await ledger.write(await advanced(ledger.value, { now, lifetime, rotation, loaded }, newAuthority));

  const { current, next } = ledger.value;
  const ca = bundleOf(ledger.value);
  const renewed = async (leaf: Leaf): Promise<Identity> => {
    const old = held(leaf);
    if (isSignedBy(old, current.cert) && (!current.key || suits(old, leaf, now, lifetime))) return old;
    await ledger.confirm();
    const signer = (current.key ? current : next) as Identity;
    return issueCertificate(signer, { name: leaf.commonName, hosts: leaf.hosts, alsoClient: true, lifetime });
  };
  const leaves: Record<string, Held> = {};
  for (const [title, leaf] of wanted) {
    const { cert, key } = await renewed(leaf);
    if (held(leaf).ca !== ca) await ledger.confirm();
    await ctx.apply(Secret, {
      metadata: { name: leaf.secret, labels },
      type: "kubernetes.io/tls",
      stringData: { "ca.crt": ca, "tls.crt": cert, "tls.key": key },
    });
    leaves[title] = { ca, cert, key };
  }
  return { epoch: epochOf(ledger.value), leaves: leaves as Record<Name, Held> };
}

type Held = Identity & { readonly ca: string };

function epochOf(trust: Trust): string {
  return digest(bundleOf(trust) + trust.current.cert, 10);
}

function heldIn(secret: Secret | undefined): Held {
  const text = (key: string): string => Buffer.from(secret?.data?.[key] ?? "", "base64").toString();
  return { ca: text("ca.crt"), cert: text("tls.crt"), key: text("tls.key") };
}

function issuerOf(held: Held): string | undefined {
  return held.ca.split(/(?<=-----END CERTIFICATE-----\n)/).find((each) => isSignedBy(held, each));
}

function isSignedBy({ cert, key }: Identity, authority: string): boolean {
  try {
    const leaf = new X509Certificate(cert);
    return (
      leaf.checkPrivateKey(createPrivateKey(key)) && leaf.verify(new X509Certificate(authority).publicKey)
    );
  } catch {
    return false;
  }
}

function suits({ cert }: Identity, { hosts = [] }: Leaf, now: number, lifetime: number): boolean {
  const { issued, expires } = validityOf(cert);
  const leaf = new X509Certificate(cert);
  const names = leaf.subjectAltName?.split(", ") ?? [];
  return (
    now < issued + Math.min(expires - issued, lifetime) / 2 &&
    hosts.every((host) => (isIP(host) ? leaf.checkIP(host) : names.includes(`DNS:${host}`)))
  );
}
