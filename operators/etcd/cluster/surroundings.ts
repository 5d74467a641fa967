// What members need around them: certificates, Services, a disruption budget and room on their volumes.
import { type PersistentVolumeClaim, PodDisruptionBudget, Service } from "setpoint/kinds";
import { type Certificates, certificates, growVolumes } from "setpoint/stateful";
import { votersOf } from "../decide/facts.ts";
import { wantedVolume } from "../decide/space.ts";
import type { State } from "../decide/state.ts";
import type { EtcdCluster } from "../kinds/cluster.ts";
import type { Ledger, Settings } from "../ledger.ts";
import { clientHost, clientName, labelsOf, memberHost, PORTS, peersName, ROLE_LABEL } from "../names.ts";
import { type Ctx, dataOptions } from "./context.ts";

export interface Tls {
  readonly trust: Settings["trust"];
  readonly client: Certificates<"client">["leaves"]["client"];
}

/** Peers have an authority of their own, so that a client's certificate cannot take part in raft. */
export async function issueCertificates(cluster: EtcdCluster, ledger: Ledger, ctx: Ctx): Promise<Tls> {
  const { metadata, spec } = cluster;
  const { name, namespace } = metadata;
  const members = memberHost(metadata, "*");
  const service = clientHost(metadata);
  const hosts = [
    members,
    service,
    `${service}.cluster.local`,
    `${clientName(name)}.${namespace}`,
    clientName(name),
  ];
  const { lifetime, rotation } = spec.tls;
  // Whoever has the ledger has the rest.
  const common = { lifetime, rotation, labels: labelsOf(name), adopt: true, ...dataOptions(cluster) };
  const isLoaded =
    (which: keyof Tls["trust"]) =>
    (epoch: string): boolean =>
      ledger.members.every(({ settings, proven }) => proven && settings.trust[which] === epoch);
  const client = await certificates(ctx, {
    ...common,
    authority: `${name}-client-ca`,
    isLoaded: isLoaded("client"),
    leaves: {
      server: {
        secret: `${name}-server`,
        commonName: name,
        hosts: [...hosts, "localhost", "127.0.0.1", ...spec.tls.hosts],
      },
      client: { secret: clientName(name), commonName: "client" },
    },
  });
  const peer = await certificates(ctx, {
    ...common,
    authority: `${name}-peer-ca`,
    isLoaded: isLoaded("peer"),
    leaves: { peer: { secret: `${name}-peer`, commonName: name, hosts: [members] } },
  });
  return { trust: { client: client.epoch, peer: peer.epoch }, client: client.leaves.client };
}

export async function applyServices(
  { metadata: { name } }: EtcdCluster,
  state: State,
  ctx: Ctx,
): Promise<void> {
  const labels = labelsOf(name);
  const voters = { ...ctx.labels, [ROLE_LABEL]: "voter" };
  const ports = Object.entries(PORTS).map(([name, port]) => ({ name, port }));
  await ctx.apply(Service, {
    metadata: { name: peersName(name), labels },
    // Members must find each other before any can be ready.
    spec: { clusterIP: "None", publishNotReadyAddresses: true, selector: ctx.labels, ports },
  });
  await ctx.apply(Service, {
    metadata: { name: clientName(name), labels },
    spec: { selector: voters, ports: ports.filter(({ name }) => name === "client") },
  });
  // One at a time. A budget of none would block every drain of a cluster of one or two.
  await ctx.apply(PodDisruptionBudget, {
    metadata: { name, labels },
    spec: { selector: { matchLabels: voters }, minAvailable: Math.max(votersOf(state).length - 1, 0) },
  });
}

export function tendVolumes(state: State, claims: readonly PersistentVolumeClaim[], ctx: Ctx): Promise<void> {
  const wanted = wantedVolume(state);
  const used = claims.filter(({ metadata }) => state.members.some(({ name }) => name === metadata?.name));
  return growVolumes(
    ctx,
    used.map((claim) => ({ claim, wanted })),
  );
}
