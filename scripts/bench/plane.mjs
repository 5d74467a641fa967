// The test kit's etcd and API server, without its controller manager: that would compete for the
// processors, and delete the Pods of nodes that do not exist.
import { existsSync, writeFileSync } from "node:fs";
import { totalmem } from "node:os";
import { join } from "node:path";
import { createClient } from "../../dist/client/index.js";
import { ClusterRole, ClusterRoleBinding, Namespace, ServiceAccount } from "../../dist/kinds/index.js";
import { CRD, crdsFor, untilServed } from "../../dist/testing/crds.js";
import { grant } from "../../dist/testing/credentials.js";
import { eventually } from "../../dist/testing/index.js";
import { writeKubeconfig } from "../../dist/testing/kubeconfig.js";
import { apiServerFlags, ETCD_FLAGS, ETCD_SOCKET, writeFiles } from "../../dist/testing/plane/files.js";
import { untilUp } from "../../dist/testing/plane/until-up.js";
import { freePort, LOOPBACK } from "../../dist/testing/ports.js";
import { OwnedProcess, ownedFolder } from "../../dist/testing/process.js";
import { debianPrograms, hasApt } from "../../dist/testing/programs/debian.js";
import { findPrograms, settingOf } from "../../dist/testing/programs/find.js";
import { SetpointError } from "../../dist/wire/errors.js";
import { Audit } from "./audit.mjs";
import { Etcd } from "./etcd.mjs";

export const NAMESPACE = "bench";
const ACCOUNT = { namespace: NAMESPACE, name: "operator" };
/** The less of the processors that the servers take, the more a row measures the operator. */
const SERVER_ENV = { GOGC: "400", GOMEMLIMIT: `${Math.floor(totalmem() / 2 ** 20 / 3)}MiB` };
const AUDIT_POLICY = {
  apiVersion: "audit.k8s.io/v1",
  kind: "Policy",
  omitStages: ["RequestReceived"],
  rules: [{ level: "Metadata", users: [`system:serviceaccount:${NAMESPACE}:${ACCOUNT.name}`] }],
};

/** The kit's programs, with Debian 13's etcd if the kit's own is too old for streaming lists. */
export async function planePrograms() {
  const setting = settingOf();
  const programs = await findPrograms(setting);
  if (programs.etcd.version.localeCompare("3.5.13", "en", { numeric: true }) >= 0) return programs;
  if (!hasApt(setting))
    throw new SetpointError("The benchmark needs etcd 3.5.13 or later: put one in SETPOINT_ASSETS.");
  const { root } = await debianPrograms({ packages: ["etcd-server"], suite: "trixie" });
  return findPrograms(settingOf({ assets: join(root, "usr/bin") }));
}

/** Runs `work` on a new plane that serves `Widget`. `preload` fills etcd before the API server starts. */
export async function withPlane(programs, { Widget, preload }, work) {
  const folder = await ownedFolder();
  const inFolder = (name) => join(folder.path, name);
  const undo = [() => folder.remove()];
  const launch = (name, program, flags) => {
    const started = new OwnedProcess(program, flags, {
      cwd: folder.path,
      log: inFolder(`${name}.log`),
      env: SERVER_ENV,
    });
    undo.push(() => started.stop());
    return started;
  };
  const { signal } = new AbortController();
  try {
    const store = launch("etcd", programs.etcd.path, [...ETCD_FLAGS, `--quota-backend-bytes=${2 ** 33}`]);
    const { ca, admin } = await writeFiles(folder.path);
    writeFileSync(inFolder("audit-policy.json"), JSON.stringify(AUDIT_POLICY));
    await untilUp([store], signal, () => existsSync(inFolder(ETCD_SOCKET)));
    const etcd = new Etcd(inFolder(ETCD_SOCKET));
    undo.push(() => etcd.close());
    await preload?.(etcd);

    const port = await freePort();
    const flags = [...apiServerFlags(port, programs.etcd.version, true), "--audit-log-maxsize=100000"];
    const server = launch("kube-apiserver", programs.apiServer, flags);
    const config = { server: `https://${LOOPBACK}:${port}`, namespace: NAMESPACE, ca, ...admin };
    const client = createClient(config);
    undo.push(() => client.close());
    await untilUp([store, server], signal, (signal) => client.request({ path: "/readyz", signal }));
    await client.create(Namespace, { metadata: { name: NAMESPACE } });
    await untilServed(client, await client.create(CRD, crdsFor([Widget])[0]));
    const kubeconfig = await writeKubeconfig(
      inFolder("kubeconfig"),
      await grant(client, config, ACCOUNT, rbac()),
    );
    const audit = new Audit(inFolder("audit.log"));
    undo.push(() => audit.close());

    /** Waits until the server's cache of a kind has caught up with etcd. Only that cache answers this list. */
    const cached = async (kind) => {
      const resourceVersion = await client.revision(kind);
      const path = `${kind.group ? "/apis" : "/api"}/${kind.apiVersion}/${kind.plural}`;
      const query = {
        labelSelector: "nothing=has-this",
        resourceVersion,
        resourceVersionMatch: "NotOlderThan",
      };
      await eventually(() => client.request({ path, query }), { timeout: "5m" });
    };
    const replace = async (kind, count = 0, make, options) => {
      await etcd.clear(kind, NAMESPACE);
      await etcd.put(kind, count, make, options);
      await cached(kind);
    };
    return await work({ Widget, client, kubeconfig, folder: folder.path, audit, cached, replace });
  } finally {
    for (const step of undo.reverse()) await step();
  }
}

/** Every contender has the same account, so that the server does the same work for each. */
function rbac() {
  const { name } = ACCOUNT;
  const object = ({ apiVersion, kind }, rest) => ({ apiVersion, kind, metadata: { name }, ...rest });
  return [
    object(ServiceAccount, { metadata: ACCOUNT }),
    object(ClusterRole, { rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }] }),
    object(ClusterRoleBinding, {
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name },
      subjects: [{ kind: "ServiceAccount", ...ACCOUNT }],
    }),
  ];
}
