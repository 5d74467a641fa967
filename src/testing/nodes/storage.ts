import { chmod, mkdir, rm } from "node:fs/promises";
import { controller, type Operator, operator, TerminalError } from "../../index.ts";
import { PersistentVolume, PersistentVolumeClaim } from "../../kinds/index.ts";

const PROVISIONER = "setpoint.dev/local";
const PROVISIONED_BY = "pv.kubernetes.io/provisioned-by";
const NODE_ANNOTATION = "setpoint.dev/node";
const VOLUMES = "/var/lib/setpoint/volumes";

export const STORAGE_CLASS = {
  apiVersion: "storage.k8s.io/v1",
  kind: "StorageClass",
  metadata: { name: "local", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
  provisioner: PROVISIONER,
  volumeBindingMode: "WaitForFirstConsumer",
  allowVolumeExpansion: true,
};

/** Gives each claim a folder on the node that the scheduler chose. Sizes are recorded, and not enforced. */
export function localStorage(hostPath: (node: string, path: string) => string): Operator {
  const claims = controller(PersistentVolumeClaim, {
    reads: [PersistentVolume],
    // Kubernetes binds and releases volumes, so they are not children.
    permissions: [{ kind: PersistentVolume, verbs: ["create", "patch"] }],
    status: "fields",
    async reconcile({ metadata: { name, namespace, uid, annotations = {} }, spec, status }, ctx) {
      const node = annotations["volume.kubernetes.io/selected-node"];
      if (annotations["volume.kubernetes.io/storage-provisioner"] !== PROVISIONER || !node) return;
      const volumeName = `pvc-${uid}`;
      const capacity = { storage: spec?.resources?.requests?.storage ?? "0" };
      const volume = await ctx.get(PersistentVolume, volumeName);
      if (volume && status?.phase === "Bound") {
        if (volume.spec?.capacity?.storage !== capacity.storage)
          await ctx.client.patch(PersistentVolume, volumeName, { spec: { capacity } });
        ctx.status({ capacity });
      }
      if (volume || spec?.volumeName) return;
      if (spec?.volumeMode === "Block" || spec?.dataSource) {
        throw new TerminalError("Unsupported", "The local class has no block volumes, clones or snapshots.");
      }
      const path = `${VOLUMES}/${volumeName}`;
      await ctx.effect(`make ${path} on ${node}`, async () => {
        await mkdir(hostPath(node, path), { recursive: true });
        await chmod(hostPath(node, path), 0o777);
      });
      const onNode = { key: "kubernetes.io/hostname", operator: "In" as const, values: [node] };
      await ctx.client.create(PersistentVolume, {
        metadata: {
          name: volumeName,
          annotations: { [PROVISIONED_BY]: PROVISIONER, [NODE_ANNOTATION]: node },
        },
        spec: {
          capacity,
          accessModes: spec?.accessModes,
          storageClassName: spec?.storageClassName,
          persistentVolumeReclaimPolicy: "Delete",
          claimRef: { apiVersion: "v1", kind: "PersistentVolumeClaim", name, namespace, uid },
          local: { path },
          nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [onNode] }] } },
        },
      });
    },
  });

  const volumes = controller(PersistentVolume, {
    deletes: [PersistentVolume],
    async reconcile(volume, ctx) {
      const { name, annotations = {} } = volume.metadata;
      const node = annotations[NODE_ANNOTATION];
      const released =
        volume.status?.phase === "Released" && volume.spec?.persistentVolumeReclaimPolicy === "Delete";
      if (!released || annotations[PROVISIONED_BY] !== PROVISIONER || !node) return;
      const path = `${VOLUMES}/${name}`;
      await ctx.effect(`remove ${path} on ${node}`, () =>
        rm(hostPath(node, path), { recursive: true, force: true }),
      );
      await ctx.delete(PersistentVolume, volume);
    },
  });

  return operator({ name: "local-storage", controllers: [claims, volumes] });
}
