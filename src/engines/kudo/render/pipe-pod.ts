// The Pod of a Pipe task: the package's init container, and one that holds its files until they are read.
import { posix } from "node:path";
import { ReconcileError } from "../../../runtime/outcome.ts";
import { isRecord } from "../../../wire/object.ts";
import { fieldAt, recordsAt } from "./manifests.ts";

export const WAITER = "waiter";

export interface PipePod {
  readonly template: string;
  readonly name: string;
  readonly image: string;
  readonly paths: readonly string[];
}

export function pipePodOf(documents: readonly unknown[], { template, name, image, paths }: PipePod): object {
  const refuse = (problem: string): never => {
    throw new ReconcileError("TemplateError", `${template} is the Pod of a Pipe, so it ${problem}.`);
  };
  const [pod, second] = documents;
  const spec = fieldAt(pod, "spec");
  if (second !== undefined || !isRecord(spec)) return refuse("must render one Pod");
  const [init, ...more] = recordsAt(spec, "initContainers");
  if (!init || more.length > 0 || recordsAt(spec, "containers").length > 0)
    return refuse("must have one init container and no other");
  const shared = recordsAt(spec, "volumes").filter(({ emptyDir }) => emptyDir !== undefined);
  const mount = recordsAt(init, "volumeMounts").find((each) => each.name === shared[0]?.name);
  if (shared.length !== 1 || typeof mount?.mountPath !== "string")
    return refuse("must have one emptyDir volume, mounted in its init container");
  const folder = posix.join(mount.mountPath, "/");
  const outside = paths.find((path) => !posix.normalize(path).startsWith(folder));
  if (outside) refuse(`must mount its emptyDir volume above ${outside}`);
  const { labels, annotations } = (fieldAt(pod, "metadata") ?? {}) as Record<string, unknown>;
  const waiter = {
    name: WAITER,
    image,
    command: ["sleep", "2147483647"],
    volumeMounts: [mount],
    // It must be able to read what the other wrote, and pass the same admission.
    securityContext: init.securityContext,
    resources: init.resources,
  };
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { name, labels, annotations },
    spec: { ...spec, restartPolicy: "OnFailure", terminationGracePeriodSeconds: 1, containers: [waiter] },
  };
}
