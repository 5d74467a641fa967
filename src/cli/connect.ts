import type { Client } from "../client/api.ts";
import { connect } from "../client/index.ts";
import { demandClusterNamed } from "./flags.ts";

export interface ConnectFlags {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

/** Runs `work` with a client for the cluster that the flags choose, as kubectl would. */
export async function withClient<T>(
  { kubeconfig, context }: ConnectFlags,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  demandClusterNamed({ kubeconfig, context });
  const client = await connect({ kubeconfig, context });
  try {
    return await work(client);
  } finally {
    client.close();
  }
}
