// Someone else deletes or edits a child.
import { StatefulSet } from "../../../kinds/index.ts";
import { pointerTo } from "../../../runtime/seeing/diff.ts";
import { isRecord } from "../../../wire/object.ts";
import { ignore } from "../../crds.ts";
import type { Reference } from "../judge/reference.ts";
import { isOneOff, type Shape, shapesOf } from "../judge/state.ts";
import type { Fault, Scene } from "../trial/trial.ts";
import { typeOf } from "../world/workloads.ts";

type Path = readonly (string | number)[];

const IMAGE = ["spec", "template", "spec", "containers", 0, "image"];
/** Where to look for a field that the operator must have set, even if its request was protobuf. */
const SURELY_SET: Readonly<Record<string, Path>> = {
  "/ConfigMap": ["data"],
  "/Secret": ["data"],
  "/Service": ["spec", "selector"],
  "/Pod": ["spec", "containers", 0, "image"],
  "apps/Deployment": IMAGE,
  "apps/StatefulSet": IMAGE,
  "apps/DaemonSet": IMAGE,
  "batch/CronJob": ["spec", "jobTemplate", ...IMAGE],
  "rbac.authorization.k8s.io/Role": ["rules", 0, "verbs"],
  "rbac.authorization.k8s.io/ClusterRole": ["rules", 0, "verbs"],
  "rbac.authorization.k8s.io/RoleBinding": ["subjects", 0, "name"],
  "rbac.authorization.k8s.io/ClusterRoleBinding": ["subjects", 0, "name"],
};

function childIn({ run }: Scene, reference: Reference, title: string): Shape | undefined {
  return shapesOf(run.ledger.snapshot(), reference.varies).get(title);
}

export function deleteChild(reference: Reference, title: string): Fault {
  return {
    async after(scene): Promise<void> {
      const child = childIn(scene, reference, title);
      if (!child) return;
      scene.fire(`someone deletes ${title}`);
      // A Job that has run or a volume that is lost cannot simply be made again.
      if (isOneOff(child.object)) scene.strictness = "none";
      if (child.object.kind === StatefulSet.kind) scene.lives++;
      await scene.run.remove([child]);
    },
  };
}

/** The fields of a child that the operator set, and that are the same in each clean run. */
export function editableFields(reference: Reference, title: string, { object }: Shape): Path[] {
  if (isOneOff(object) || reference.isGeneratedSecret(title, object)) return [];
  const sure = SURELY_SET[typeOf(object)];
  const sent = reference.runs[0].writes.findLast(
    (write) => write.title === title && !write.subresource && isRecord(write.body) && write.body.spec,
  );
  const paths = sure
    ? leavesOf(valueAt(object, sure), sure)
    : leavesOf(valueAt(sent?.body, ["spec"]), ["spec"]);
  return paths.filter(
    (path) => valueAt(object, path) !== undefined && !reference.isMasked(title, pathText(path)),
  );
}

export function editChild(reference: Reference, title: string, paths: readonly Path[]): Fault {
  return {
    async after(scene): Promise<void> {
      const child = childIn(scene, reference, title);
      if (!child) return;
      const { stage, ledger, traffic } = scene.run;
      const { kind, name, namespace } = child.address;
      for (const path of paths) {
        const old = valueAt(child.object, path);
        if (old === undefined) continue;
        const value = typeOf(child.object) === "/Secret" ? btoa("edited") : editOf(old);
        const options = { namespace, fieldManager: "kubectl-edit" };
        const edited = await stage.client
          .patch(kind, name, [{ op: "replace", path: pointerTo(path), value }], options)
          .catch(ignore(400, 403, 404, 422));
        if (!edited) continue;
        scene.fire(`someone edits ${pathText(path)} of ${title}`);
        ledger.expect(kind, edited.metadata);
        return traffic.stir();
      }
    },
  };
}

function editOf(value: unknown): unknown {
  if (typeof value === "boolean") return !value;
  if (typeof value === "number") return value + 1;
  return /^\d/.test(String(value)) ? `1${String(value)}` : `${String(value)}x`;
}

function valueAt(holder: unknown, path: Path): unknown {
  return path.reduce<unknown>(
    (inner, step) => (inner as Record<string | number, unknown> | undefined)?.[step],
    holder,
  );
}

/** Items of lists of objects are left out: an edit to a key would add an item, which is anyone's right. */
function leavesOf(value: unknown, path: Path): Path[] {
  if (isRecord(value))
    return Object.keys(value)
      .sort()
      .flatMap((key) => leavesOf(value[key], [...path, key]));
  if (Array.isArray(value)) return isRecord(value[0]) ? [] : leavesOf(value[0], [...path, 0]);
  return value === undefined || value === null ? [] : [path];
}

/** As diffs write a path. */
function pathText(path: Path): string {
  const steps = path.map((step) =>
    typeof step === "string" && /^[\w-]+$/.test(step) ? `.${step}` : `[${JSON.stringify(step)}]`,
  );
  return steps.join("").slice(1);
}
