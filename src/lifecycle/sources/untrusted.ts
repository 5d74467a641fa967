import { BlockList, isIPv4 } from "node:net";
import { type Environment, environment } from "../../client/environment.ts";
import { type Credential, credentialIn } from "../../packaging/oci/credentials.ts";
import { parseReference } from "../../packaging/oci/reference.ts";
import { SetpointError } from "../../wire/errors.ts";
import type { Source, SourceOptions } from "./source.ts";

/** A source as a resource names it. It cannot be a path. */
export interface RemoteSource {
  readonly image?: string | undefined;
  readonly url?: string | undefined;
  readonly digest?: string | undefined;
  /** Allows plain HTTP to the image's registry. */
  readonly insecure?: boolean | undefined;
}

export interface UntrustedOptions {
  /** The text of a pull secret, in the form of Docker's config.json. */
  readonly dockerConfig?: string | undefined;
  readonly env?: Environment | undefined;
}

/** Where clouds hand out a machine's credentials. */
const METADATA = ["169.254.0.0/16", "fe80::/10", "fd00:ec2::/32", "fd20:ce::254/128", "100.100.100.200/32"];
const LOOPBACK = ["127.0.0.0/8", "0.0.0.0/8", "::/127"];

/**
 * How to reach what someone else names, without lending them this process's standing: none of its logins or
 * credential helpers, no cloud's metadata service and, in a Pod, none of the Pod's own ports.
 */
function untrustedAccess({ dockerConfig, env = environment() }: UntrustedOptions = {}): SourceOptions {
  const closed = new BlockList();
  for (const subnet of env.KUBERNETES_SERVICE_HOST ? [...METADATA, ...LOOPBACK] : METADATA) {
    const [network = "", bits] = subnet.split("/");
    closed.addSubnet(network, Number(bits), familyOf(network));
  }
  return {
    env,
    credential: async (registry: string): Promise<Credential | undefined> =>
      dockerConfig === undefined ? undefined : credentialIn(dockerConfig, registry, "the pull secret"),
    guard(address: string): void {
      if (!closed.check(address, familyOf(address))) return;
      throw new SetpointError(
        `A resource may not name the local address ${address}: serve the content from elsewhere.`,
      );
    },
  };
}

function familyOf(address: string): "ipv4" | "ipv6" {
  return isIPv4(address) ? "ipv4" : "ipv6";
}

/** The source that a resource names, and how to reach it on its author's behalf. */
export function remoteSource(
  { image, url, digest, insecure }: RemoteSource,
  options?: UntrustedOptions,
): { source: Source; access: SourceOptions } {
  const access = untrustedAccess(options);
  if (url && !image) return { source: { url, digest }, access };
  if (!image || url) throw new SetpointError("A source has either an image or a url: give exactly one.");
  const { registry } = parseReference(image);
  return { source: { image, digest }, access: { ...access, insecure: insecure ? [registry] : [] } };
}
