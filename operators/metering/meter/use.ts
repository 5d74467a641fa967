// What Pods really use, from the kubelets or from Prometheus.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { get } from "node:https";
import { json } from "node:stream/consumers";
import type { Client } from "setpoint/client";
import { Node, ServiceAccount, TokenRequest } from "setpoint/kinds";
import type { Use } from "./recorder.ts";

export interface Sample {
  /** By namespace and name. */
  readonly pods: ReadonlyMap<string, Use>;
  readonly problem?: string;
}

interface PodStats {
  readonly podRef: { readonly namespace: string; readonly name: string; readonly uid: string };
  readonly startTime?: string;
  readonly cpu?: { readonly time: string; readonly usageCoreNanoSeconds?: number };
  readonly memory?: { readonly workingSetBytes?: number };
}

interface Reading {
  readonly time: number;
  readonly nanoseconds: number;
  readonly millicores?: number;
}

const AUTHORITY = "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt";
const [PATIENCE, AT_ONCE, TOKEN_SECONDS] = [5000, 32, 3600];
/** Since its start, a Pod's mean use says something of the present only while it is young. */
const YOUNG = 5 * 60_000;

function useOf(millicores: number | undefined, bytes: number | undefined): Use | undefined {
  const [cpu, memory] = [Math.round(millicores ?? NaN), Math.round((bytes ?? NaN) / 1024)];
  return [cpu, memory].every((each) => each >= 0 && each < 2 ** 40) ? { cpu, memory } : undefined;
}

/** Every node sees the token, so it is that of an account which can read nodes' statistics and nothing else. */
export function kubeletSampler(client: Client, account: string, verifies: boolean): () => Promise<Sample> {
  let readings = new Map<string, Reading>();
  let kept: { token: string; addresses: [string, string, number][]; until: number } | undefined;

  const prepare = async (): Promise<NonNullable<typeof kept>> => {
    const { apiVersion, kind } = TokenRequest;
    const body = { apiVersion, kind, spec: { audiences: [], expirationSeconds: TOKEN_SECONDS } };
    const { status } = await client.subresource<TokenRequest>(ServiceAccount, account, "token", {
      verb: "create",
      body,
    });
    const addresses = (await client.list(Node)).items.flatMap(
      ({ metadata, status: node }): [string, string, number][] => {
        const { address } =
          node?.addresses?.find(({ type }) => type === "InternalIP") ?? node?.addresses?.[0] ?? {};
        return address
          ? [[metadata.name, address, node?.daemonEndpoints?.kubeletEndpoint?.Port || 10250]]
          : [];
      },
    );
    return { token: status?.token ?? "", addresses, until: Date.now() + 55_000 };
  };
  const ask = async (host: string, port: number, token: string): Promise<readonly PodStats[]> => {
    const trust = verifies ? { ca: readFileSync(AUTHORITY) } : { rejectUnauthorized: false };
    const headers = { authorization: `Bearer ${token}` };
    const request = get({
      host,
      port,
      path: "/stats/summary?only_cpu_and_memory=true",
      headers,
      signal: AbortSignal.timeout(PATIENCE),
      ...trust,
    });
    const [reply] = (await once(
      request.on("error", () => {}),
      "response",
    )) as [IncomingMessage];
    if (reply.statusCode !== 200) throw new Error(`it answered ${reply.resume().statusCode}`);
    return ((await json(reply)) as { pods?: PodStats[] }).pods ?? [];
  };

  return async () => {
    if (!kept || Date.now() > kept.until) kept = await prepare();
    const [{ token }, queue] = [kept, [...kept.addresses]];
    const [pods, next, silent] = [new Map<string, Use>(), new Map<string, Reading>(), [] as string[]];
    const take = ({ podRef, startTime, cpu, memory }: PodStats): void => {
      if (cpu?.usageCoreNanoSeconds === undefined) return;
      const reading = rated(
        { time: Date.parse(cpu.time), nanoseconds: cpu.usageCoreNanoSeconds },
        readings.get(podRef.uid),
        Date.parse(startTime ?? ""),
      );
      const use = useOf(reading.millicores, memory?.workingSetBytes);
      next.set(podRef.uid, reading);
      if (use) pods.set(`${podRef.namespace}/${podRef.name}`, use);
    };
    const work = async (): Promise<void> => {
      for (let node = queue.pop(); node; node = queue.pop()) {
        const [name, host, port] = node;
        await ask(host, port, token)
          .then((all) => all.forEach(take))
          .catch((error: Error) => silent.push(`${name}: ${error.message}`));
      }
    };
    await Promise.all(Array.from({ length: AT_ONCE }, work));
    readings = next;
    return {
      pods,
      problem:
        silent.length > 0 ? `Kubelets that do not answer: ${silent.length}. ${silent.sort()[0]}` : undefined,
    };
  };
}

/** The kubelet refreshes its counters every 10 to 20 s. Until it has, the last rate stands. */
export function rated(now: Reading, earlier: Reading | undefined, started: number): Reading {
  const base = earlier ?? (now.time - started < YOUNG ? { time: started, nanoseconds: 0 } : undefined);
  if (!base || now.nanoseconds < base.nanoseconds) return now;
  if (now.time - base.time < 2000) return earlier ?? now;
  return { ...now, millicores: (now.nanoseconds - base.nanoseconds) / 1000 / (now.time - base.time) };
}

/** By the metrics of cAdvisor, as any Prometheus that scrapes kubelets has them. Its cgroup for the whole Pod has no container. */
export function prometheusSampler(url: string): () => Promise<Sample> {
  const ask = async (series: string): Promise<Map<string, number>> => {
    const query = new URLSearchParams({
      query: `sum by (namespace, pod) (max by (namespace, pod, container) (${series}))`,
    });
    const reply = await fetch(`${url.replace(/\/$/, "")}/api/v1/query?${query.toString()}`, {
      signal: AbortSignal.timeout(4 * PATIENCE),
      redirect: "error",
    });
    if (!reply.ok) throw new Error(`Prometheus answered ${reply.status}.`);
    const { data } = (await reply.json()) as {
      data: { result: { metric: Record<string, string>; value: [number, string] }[] };
    };
    return new Map(
      data.result.map(({ metric, value }) => [`${metric.namespace}/${metric.pod}`, Number(value[1])]),
    );
  };
  const containers = '{container!="",container!="POD",pod!=""}';
  return async () => {
    const [cores, bytes] = await Promise.all([
      ask(`irate(container_cpu_usage_seconds_total${containers}[5m])`),
      ask(`container_memory_working_set_bytes${containers}`),
    ]);
    const pods = [...cores].flatMap(([key, value]) => {
      const use = useOf(value * 1000, bytes.get(key));
      return use ? [[key, use] as const] : [];
    });
    return {
      pods: new Map(pods),
      problem: pods.length === 0 ? "Prometheus has no series of cAdvisor's." : undefined,
    };
  };
}
