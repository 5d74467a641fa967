import { environment } from "../client/environment.ts";
import { createClient, loadConfig } from "../client/index.ts";
import { findKubectl, type ProgramOptions, settingOf } from "./programs/find.ts";

/** Which server a kubectl must suit, and where to look for one. */
export interface KubectlOptions extends ProgramOptions {
  /** Defaults to SETPOINT_TEST_KUBECONFIG. With neither, the server is the local control plane. */
  readonly kubeconfig?: string;
}

export function namedKubeconfig({ kubeconfig }: KubectlOptions): string | undefined {
  return kubeconfig || environment().SETPOINT_TEST_KUBECONFIG || undefined;
}

/** The path of a kubectl that matches the tests' API server. One is installed if need be. */
export async function kubectlPath(options: KubectlOptions = {}): Promise<string> {
  const kubeconfig = namedKubeconfig(options);
  if (!kubeconfig) return findKubectl(settingOf(options));
  const client = createClient(await loadConfig({ kubeconfig }));
  try {
    const { gitVersion } = await client.request<{ gitVersion: string }>({
      path: "/version",
      signal: options.signal,
    });
    return await findKubectl(settingOf(options), gitVersion);
  } finally {
    client.close();
  }
}
