import { environment } from "../client/environment.ts";
import type { Container, Volume, VolumeMount } from "../kinds/generated/core.ts";
import { SetpointError } from "../wire/errors.ts";
import { childName } from "../wire/names.ts";
import { HELPER_FILES, type ImageOptions, IN_IMAGE } from "./image.ts";

/** The names of an image's scripts and programs. */
export type HelperName<Image extends ImageOptions> = (
  | keyof NonNullable<Image["scripts"]>
  | keyof NonNullable<Image["programs"]>
) &
  string;

/** Which image a `helper` is copied from. */
export interface HelperOptions {
  /**
   * The Pod spec that the workload has now, if it exists. Its helper stays on the image that it came from, so
   * that upgrading the operator restarts nothing.
   */
  readonly current?:
    | { readonly initContainers?: readonly Readonly<Pick<Container, "name" | "image">>[] }
    | undefined;
  /** Raise it when workloads must have the new helper: they then move to this image. By default 1. */
  readonly revision?: number;
  /** The image to copy from. By default the operator's own, from the variable SETPOINT_IMAGE. */
  readonly from?: string | undefined;
}

/** The parts of a Pod that bring a helper into it. */
export interface Helper {
  /** For the Pod's `initContainers`, before any that uses the helper. */
  readonly initContainer: Container;
  /** For the Pod's `volumes`. */
  readonly volume: Volume;
  /** For the `volumeMounts` of each container that runs the helper. */
  readonly volumeMount: VolumeMount;
  /** Runs the helper, in a container's `command`, a probe, a hook or an exec. Add arguments after it. */
  readonly command: string[];
  /** Runs the helper in a container of the operator's own image instead, with none of the above. */
  readonly standalone: { readonly image: string; readonly command: string[] };
  /** It was kept on an image other than the operator's present one. */
  readonly outdated: boolean;
}

/** Brings a script or a program of the operator's image into a Pod of any other image. Neither needs a shell. */
export function helper<const Image extends ImageOptions>(
  image: Image,
  name: HelperName<Image>,
  { current, revision = 1, from = environment().SETPOINT_IMAGE }: HelperOptions = {},
): Helper {
  const isScript = Object.hasOwn(image.scripts ?? {}, name);
  if (!isScript && !Object.hasOwn(image.programs ?? {}, name)) {
    throw new SetpointError(`The image has no helper "${name}": declare it in its "scripts" or "programs".`);
  }
  if (!Number.isSafeInteger(revision) || revision < 1) {
    throw new SetpointError(`The revision of the helper "${name}" must be a whole number from 1.`);
  }
  const volume = childName("helper", name);
  const container = childName(volume, `r${revision}`);
  const source = current?.initContainers?.find((each) => each.name === container)?.image || from;
  if (!source) {
    throw new SetpointError(
      `The helper "${name}" is copied from the operator's image, which is unknown: run "setpoint build", load or push the image, and set SETPOINT_IMAGE to its name.`,
    );
  }
  const folder = `/setpoint/${name}`;
  const program = isScript
    ? [`${folder}/${HELPER_FILES.bin}/node`, "--enable-source-maps", `${folder}/${HELPER_FILES.script}`]
    : [`${folder}/${HELPER_FILES.bin}/${name}`];
  // Workloads hold all of this: a change to any of it would restart them.
  return {
    initContainer: {
      name: container,
      image: source,
      imagePullPolicy: "IfNotPresent",
      command: ["node", IN_IMAGE.copier, name, folder],
      volumeMounts: [{ name: volume, mountPath: folder }],
      resources: { requests: { cpu: "10m", memory: "64Mi" }, limits: { memory: "256Mi" } },
      terminationMessagePolicy: "FallbackToLogsOnError",
      securityContext: {
        runAsNonRoot: true,
        readOnlyRootFilesystem: true,
        allowPrivilegeEscalation: false,
        capabilities: { drop: ["ALL"] },
        seccompProfile: { type: "RuntimeDefault" },
      },
    },
    volume: { name: volume, emptyDir: {} },
    volumeMount: { name: volume, mountPath: folder, readOnly: true },
    command: [
      `${folder}/${HELPER_FILES.loader}`,
      "--library-path",
      `${folder}/${HELPER_FILES.lib}`,
      ...program,
    ],
    standalone: {
      image: source,
      command: isScript
        ? ["node", "--enable-source-maps", `${IN_IMAGE.scripts}/${name}/${HELPER_FILES.script}`]
        : [`${IN_IMAGE.programs}/${name}`],
    },
    outdated: Boolean(from) && source !== from,
  };
}
