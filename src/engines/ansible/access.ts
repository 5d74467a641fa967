// What a watch's runs may do. The gateway and the RBAC both come from here.
import type { Permission } from "../../runtime/controller.ts";
import { distinctKinds, type EngineKind, type Settings } from "../files/index.ts";
import type { GatewayAccess } from "../gateway/index.ts";
import type { Watch } from "./watch.ts";

const READ = ["get", "list", "watch"];
const WRITE = [...READ, "create", "update", "patch", "delete"];

export function accessOf(
  kind: EngineKind,
  { owns, reads, permissions }: Settings,
): (GatewayAccess & Permission)[] {
  // Roles label their own resource and set its status, but one of someone else's kind needs declaring.
  const own = kind.definition
    ? [
        { kind, verbs: [...READ, "patch"] },
        { kind, subresource: "status", verbs: ["get", "patch", "update"] },
      ]
    : [{ kind, verbs: READ }];
  return [
    ...own,
    ...owns.map((owned) => ({ kind: owned, verbs: WRITE })),
    ...reads.map((read) => ({ kind: read, verbs: READ })),
    ...(permissions as readonly (GatewayAccess & Permission)[]),
  ];
}

/** The kinds whose changes run the role again. */
export function watchedKinds(watch: Watch, kind: EngineKind, { owns }: Settings): EngineKind[] {
  if (!watch.watchDependentResources) return [];
  const listed = (owned: EngineKind): boolean =>
    watch.blacklist.some((each) => each.group === owned.group && each.kind === owned.kind);
  const clusterWide = watch.watchClusterScopedResources || !kind.namespaced;
  return distinctKinds(owns).filter((owned) => !listed(owned) && (owned.namespaced || clusterWide));
}
