// The Pod Security Standards, as the admission controller of Kubernetes 1.34 applies them.
import { at, entriesAt, inWords, textAt, textsAt, wordOf } from "../fields.ts";
import { containersOf, itemsOf, type Part, partOf, workloadsIn } from "../workloads.ts";
import type { Audited, Hit } from "./catalog.ts";

interface Violation {
  readonly part: Part;
  readonly what: string;
}

const CAPABILITIES =
  /^(AUDIT_WRITE|CHOWN|DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT)$/;
const SYSCTLS =
  /^(kernel\.shm_rmid_forced|net\.ipv4\.(ip_local_port_range|ip_local_reserved_ports|ip_unprivileged_port_start|ping_group_range|tcp_(syncookies|keepalive_(time|intvl|probes)|fin_timeout|rmem|wmem)))$/;
const SELINUX_TYPES = /^container(_init|_kvm|_engine)?_t$/;
const CONFINED = /^(RuntimeDefault|Localhost)$/;
const VOLUMES = [
  "configMap",
  "csi",
  "downwardAPI",
  "emptyDir",
  "ephemeral",
  "image",
  "persistentVolumeClaim",
  "projected",
  "secret",
];
const HANDLERS = [
  ["livenessProbe"],
  ["readinessProbe"],
  ["startupProbe"],
  ["lifecycle", "postStart"],
  ["lifecycle", "preStop"],
];

export function checkPodSecurity({ objects }: Audited): Hit[] {
  return workloadsIn(objects).flatMap((pod) => {
    const { object } = pod;
    const hits = baseline(pod).map(
      ({ part, what }): Hit => ({
        rule: "pod-security-baseline",
        object,
        path: part.path,
        message: `The Pod ${what}.`,
      }),
    );
    const lesser = restricted(pod);
    if (!lesser[0]) return hits;
    const message = `The Pod ${inWords(
      lesser.map(({ what }) => what),
      8,
    )}.`;
    return [...hits, { rule: "pod-security-restricted", object, path: lesser[0].part.path, message }];
  });
}

/** A violation for each part that is set, and is not an allowed text. */
function unless(
  parts: readonly Part[],
  allowed: RegExp | undefined,
  what: (value: string) => string,
): Violation[] {
  return parts
    .filter(({ value }) => Boolean(value) && !allowed?.test(wordOf(value)))
    .map((part) => ({ part, what: what(wordOf(part.value)) }));
}

function baseline(pod: Part): Violation[] {
  const containers = containersOf(pod);
  const contexts = [partOf(pod, "spec"), ...containers].map((each) => partOf(each, "securityContext"));
  const set = (...path: string[]): Part[] => contexts.map((context) => partOf(context, ...path));
  const within = (parts: Part[], ...path: string[]): Part[] => parts.map((part) => partOf(part, ...path));
  const volumes = itemsOf(pod, "spec", "volumes").filter(({ value }) => at(value, "hostPath"));
  const added = contexts.flatMap((context) => itemsOf(context, "capabilities", "add"));
  const ports = containers.flatMap((container) => itemsOf(container, "ports"));
  const hosts = HANDLERS.flatMap((handler) =>
    ["httpGet", "tcpSocket"].flatMap((how) => within(containers, ...handler, how, "host")),
  );
  const appArmor = entriesAt(pod.value, "metadata", "annotations")
    .filter(([key]) => key.startsWith("container.apparmor.security.beta.kubernetes.io/"))
    .map(([key]) => partOf(pod, "metadata", "annotations", key));
  return [
    ...["hostNetwork", "hostPID", "hostIPC"].flatMap((field) =>
      unless([partOf(pod, "spec", field)], undefined, () => `sets ${field}`),
    ),
    ...unless(set("privileged"), undefined, () => "runs a privileged container"),
    ...unless(set("windowsOptions", "hostProcess"), undefined, () => "runs as a host process"),
    ...unless(added, CAPABILITIES, (name) => `adds the capability ${name}`),
    ...volumes.map((part) => ({
      part,
      what: `mounts the node's ${textAt(part.value, "hostPath", "path") ?? "files"}`,
    })),
    ...unless(within(ports, "hostPort"), undefined, (port) => `opens the node's port ${port}`),
    ...unless(hosts, undefined, (host) => `has the kubelet call the host ${host}`),
    ...unless(appArmor, /^(runtime\/default$|localhost\/)/, (profile) => `sets AppArmor to ${profile}`),
    ...unless(set("appArmorProfile", "type"), CONFINED, (profile) => `sets AppArmor to ${profile}`),
    ...unless(set("seccompProfile", "type"), CONFINED, (profile) => `sets seccomp to ${profile}`),
    ...unless(set("seLinuxOptions", "type"), SELINUX_TYPES, (type) => `sets the SELinux type ${type}`),
    ...["user", "role"].flatMap((field) =>
      unless(set("seLinuxOptions", field), undefined, (name) => `sets the SELinux ${field} ${name}`),
    ),
    ...unless(set("procMount"), /^Default$/, () => "unmasks /proc"),
    ...unless(
      within(itemsOf(pod, "spec", "securityContext", "sysctls"), "name"),
      SYSCTLS,
      (name) => `sets the sysctl ${name}`,
    ),
  ];
}

function restricted(pod: Part): Violation[] {
  const shared = partOf(pod, "spec", "securityContext");
  const contexts = containersOf(pod).map((container) => partOf(container, "securityContext"));
  const where = (parts: readonly Part[], what: string, breaks: (context: unknown) => boolean): Violation[] =>
    parts.filter(({ value }) => breaks(value)).map((part) => ({ part, what }));
  const inherited = (context: unknown, ...path: string[]): unknown =>
    at(context, ...path) ?? at(shared.value, ...path);
  const volumes = itemsOf(pod, "spec", "volumes").flatMap((part) =>
    entriesAt(part.value)
      // A hostPath is already a finding of the baseline.
      .filter(([type, source]) => source !== null && !["name", "hostPath", ...VOLUMES].includes(type))
      .map(([type]) => ({ part, what: `mounts a volume of type ${type}` })),
  );
  const linux = at(pod.value, "spec", "os", "name") === "windows" ? [] : contexts;
  const added = linux
    .flatMap((context) => itemsOf(context, "capabilities", "add"))
    .filter(({ value }) => CAPABILITIES.test(wordOf(value)));
  return [
    ...where(contexts, "may run as root", (context) => inherited(context, "runAsNonRoot") !== true),
    ...where([shared], "may run as root", (context) => at(context, "runAsNonRoot") === false),
    ...where([shared, ...contexts], "runs as user 0", (context) => at(context, "runAsUser") === 0),
    ...where(
      linux,
      "allows privilege escalation",
      (context) => at(context, "allowPrivilegeEscalation") !== false,
    ),
    ...where(
      linux,
      "does not drop all capabilities",
      (context) => !textsAt(context, "capabilities", "drop").includes("ALL"),
    ),
    ...unless(added, /^NET_BIND_SERVICE$/, (name) => `adds the capability ${name}`),
    ...where(linux, "has no seccomp profile", (context) => !inherited(context, "seccompProfile", "type")),
    ...volumes,
  ];
}
