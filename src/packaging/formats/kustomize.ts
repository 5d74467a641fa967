import type { Operator } from "../../runtime/operator.ts";
import type { UnknownObject } from "../../wire/object.ts";
import { type ManifestOptions, manifestsOf, PARTS } from "../manifests.ts";
import { type Files, nameOf, yamlFile } from "./files.ts";

/** Makes an overlay's `images` reach SETPOINT_IMAGE too. Only a value that names the image is changed. */
const IMAGE_FIELDS = {
  images: [{ kind: "Deployment", path: "spec/template/spec/containers[]/env[]/value" }],
};

/** A base with a file for each CRD, and for each other part of the install. */
export function kustomizeOf(operator: Operator, options: ManifestOptions): Files {
  const resources = (options.only ? PARTS.filter((part) => options.only?.includes(part)) : PARTS).flatMap(
    (part): [string, UnknownObject[]][] => {
      const objects = manifestsOf(operator, { ...options, only: [part] });
      if (part === "crds") return objects.map((crd) => [`crds/${nameOf(crd)}.yaml`, [crd]]);
      return objects.length > 0 ? [[`${part}.yaml`, objects]] : [];
    },
  );
  const kustomization = {
    apiVersion: "kustomize.config.k8s.io/v1beta1",
    kind: "Kustomization",
    resources: resources.map(([path]) => path),
    configurations: ["image-fields.yaml"],
  };
  return {
    "kustomization.yaml": yamlFile([kustomization]),
    "image-fields.yaml": yamlFile([IMAGE_FIELDS]),
    ...Object.fromEntries(resources.map(([path, objects]) => [path, yamlFile(objects)])),
  };
}
