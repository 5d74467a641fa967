import { startControlPlane } from "../src/testing/index.ts";

/** Starts the control plane that the cluster tests share, unless the caller has named a cluster. */
export default async function setup() {
  if (process.env.SETPOINT_TEST_KUBECONFIG) return undefined;
  // CI names a newer etcd here, so that the suite sees servers with and without streaming lists.
  const plane = await startControlPlane({ assets: process.env.SHARED_CLUSTER_ASSETS });
  process.env.SETPOINT_TEST_KUBECONFIG = plane.kubeconfig;
  return async () => {
    delete process.env.SETPOINT_TEST_KUBECONFIG;
    await plane.stop();
  };
}
