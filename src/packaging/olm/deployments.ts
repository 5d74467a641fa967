import { digest } from "../../wire/names.ts";
import type { UnknownObject } from "../../wire/object.ts";
import type { Bundle } from "./bundle.ts";
import type { CsvDeployment } from "./csv.ts";
import type { Placed } from "./placement.ts";
import { endpointsOf, secretNameOf } from "./serving.ts";

type Pod = CsvDeployment["spec"]["template"]["spec"];

const MOUNTS = [
  { name: "apiservice-cert", mountPath: "/apiserver.local.config/certificates", stem: "apiserver" },
  { name: "webhook-cert", mountPath: "/tmp/k8s-webhook-server/serving-certs", stem: "tls" },
];

/** A Deployment of the CSV, with the annotations, variables and certificates that OLM would give it. */
export function deploymentOf(
  bundle: Bundle,
  { name, label, spec }: CsvDeployment,
  placed: Placed,
): UnknownObject {
  const { namespace, targets } = placed;
  const certificate = placed.certificates?.[secretNameOf(name)];
  const annotations = {
    ...bundle.csv.metadata.annotations,
    ...spec.template.metadata.annotations,
    "olm.operatorGroup": bundle.package,
    "olm.operatorNamespace": namespace,
    "olm.targetNamespaces": targets.join(","),
    // Restarts the Pods after a renewal: not every operator reloads its certificate.
    ...(certificate && { olmcahash: digest(certificate.authorities, 64) }),
  };
  const given = withVariables(spec.template.spec, { ...placed.env, OPERATOR_CONDITION_NAME: bundle.name });
  const pod = endpointsOf(bundle, name).length > 0 ? withCertificate(given, secretNameOf(name)) : given;
  const containers = pod.containers.map((container) => withoutEmpty(container, ["volumeMounts"]));
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: withoutEmpty({ name, namespace, labels: label }, ["labels"]),
    spec: {
      ...spec,
      revisionHistoryLimit: 1,
      selector: withoutEmpty(spec.selector, ["matchLabels"]),
      template: {
        metadata: { ...spec.template.metadata, annotations },
        spec: withoutEmpty({ ...pod, containers }, ["volumes"]),
      },
    },
  };
}

function withoutEmpty<T extends object>(value: T, fields: readonly (keyof T)[]): Partial<T> {
  const empty = fields.filter((field) => Object.keys(value[field] as object).length === 0);
  return { ...value, ...Object.fromEntries(empty.map((field) => [field, undefined])) };
}

function withVariables(pod: Pod, variables: Readonly<Record<string, string>>): Pod {
  const added = Object.entries(variables).map(([name, value]) => ({ name, value }));
  const containers = pod.containers.map((container) => ({
    ...container,
    // Server-side apply refuses a name that is there twice. The last value is the one that counts.
    env: [...new Map([...container.env, ...added].map((variable) => [variable.name, variable])).values()],
  }));
  return { ...pod, containers };
}

function withCertificate(pod: Pod, secretName: string): Pod {
  const displaced = (mount: { name: string; mountPath: string }): boolean =>
    MOUNTS.some(
      ({ name, mountPath }) => mount.name === name || mount.mountPath.replace(/\/+$/, "") === mountPath,
    );
  const mounts = pod.containers.flatMap(({ volumeMounts }) => volumeMounts);
  const initial = Array.isArray(pod.initContainers)
    ? (pod.initContainers as Partial<Pod["containers"][0]>[])
    : [];
  const kept = [
    ...mounts.filter((mount) => !displaced(mount)),
    ...initial.flatMap((each) => each?.volumeMounts ?? []),
  ];
  // A volume that ours displaces often names a Secret from cert-manager, and the Pod would wait for it forever.
  const unused = ({ name }: { name: string }): boolean =>
    MOUNTS.some((ours) => ours.name === name) ||
    (mounts.some((mount) => mount.name === name) && !kept.some((mount) => mount.name === name));
  const volumes = MOUNTS.map(({ name, stem }) => ({
    name,
    secret: {
      secretName,
      items: ["crt", "key"].map((end) => ({ key: `tls.${end}`, path: `${stem}.${end}` })),
    },
  }));
  return {
    ...pod,
    volumes: [...pod.volumes.filter((volume) => !unused(volume)), ...volumes],
    containers: pod.containers.map((container) => ({
      ...container,
      volumeMounts: [
        ...container.volumeMounts.filter((mount) => !displaced(mount)),
        ...MOUNTS.map(({ name, mountPath }) => ({ name, mountPath })),
      ],
    })),
  };
}
