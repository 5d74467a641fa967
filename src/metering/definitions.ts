import type { ObjectMeta } from "../wire/object.ts";

const OLM = /^operators\.coreos\.com\/([^.]+)/;

/** The operator that installed a CRD, as far as its labels tell, and otherwise the CRD's group. */
export function operatorOfDefinition({ name = "", labels = {}, annotations = {} }: ObjectMeta): string {
  const [byOlm] = Object.keys(labels).flatMap((key) => OLM.exec(key)?.[1] ?? []);
  return (
    labels["lifecycle.setpoint.dev/package"] ??
    byOlm ??
    labels["app.kubernetes.io/part-of"] ??
    annotations["meta.helm.sh/release-name"] ??
    name.slice(name.indexOf(".") + 1)
  );
}
