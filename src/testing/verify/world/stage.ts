import { randomBytes } from "node:crypto";
import type { Client, DiscoveredKind } from "../../../client/api.ts";
import { Namespace, Node, PersistentVolumeClaim, Pod, ServiceAccount } from "../../../kinds/index.ts";
import { type Kind, resourceName } from "../../../schema/kind.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import type { Cleanup } from "../../cleanup.ts";
import { type TestCluster, testCluster } from "../../cluster.ts";
import { ignore } from "../../crds.ts";
import { localMachines } from "../../faults/machines.ts";
import { clusterDown } from "../../local/down.ts";
import { loadImage } from "../../local/load.ts";
import { folderOf, readRecord } from "../../local/record.ts";
import { clusterUp } from "../../local/up.ts";
import { settingOf } from "../../programs/find.ts";
import type { Settings } from "../options.ts";
import { groupOf } from "../scenario.ts";
import { Usage } from "../subject/permissions.ts";
import type { Identity, Subject } from "../subject/subject.ts";
import { Observer } from "./observer.ts";
import { standInWith } from "./stand-in.ts";

/** What the first clean run showed of the operator's habits. */
export interface Habits {
  /** The longest that it was silent before acting, or between two polls, in milliseconds. */
  gap: number;
  /** How many watches it has open once it has started. */
  watches: number;
  /** The titles of what it makes for itself as it starts. */
  readonly own: Set<string>;
}

/** The cluster, and all that runs on it share. */
export class Stage {
  readonly subject: Subject;
  readonly settings: Settings;
  readonly cluster: TestCluster;
  readonly client: Client;
  readonly observer: Observer;
  readonly cleanup: Cleanup;
  readonly signal: AbortSignal;
  readonly usage = new Usage();
  readonly habits: Habits = { gap: 0, watches: 0, own: new Set() };
  /** Where the stand-in answers for workloads. */
  readonly namespaces = new Set<string>();
  /** Checks that are waived, or that a clean run has already failed. */
  readonly muted: Set<string>;
  identity: Identity = {};
  hasNodes = false;
  readonly #kinds = new Map<string, DiscoveredKind>();

  constructor(subject: Subject, settings: Settings, cluster: TestCluster, cleanup: Cleanup) {
    this.subject = subject;
    this.settings = settings;
    this.cluster = cluster;
    this.cleanup = cleanup;
    this.signal = AbortSignal.any([cleanup.signal, ...(settings.signal ? [settings.signal] : [])]);
    this.client = cluster.client.derive({ fieldManager: "setpoint-verify" });
    const watching = new AbortController();
    cleanup.add(() => watching.abort());
    this.observer = new Observer(this.client, watching.signal);
    this.muted = new Set(Object.keys(settings.waive));
  }

  /** Installs the CRDs. Those of a control plane that is started here precede its garbage collector. */
  static async open(subject: Subject, settings: Settings, cleanup: Cleanup): Promise<Stage> {
    const { assets, version, signal, progress } = settings;
    const kubeconfig = settings.nodes ? await startNodes(settings, cleanup) : settings.kubeconfig;
    const cluster = await testCluster({
      assets,
      version,
      signal,
      progress,
      kubeconfig,
      crds: subject.installs,
    });
    cleanup.add(() => cluster.stop());
    const stage = new Stage(subject, settings, cluster, cleanup);
    const { client, observer, namespaces } = stage;
    const [kinds, nodes] = await Promise.all([
      client.discover(),
      client.list(Node, { metadataOnly: true }),
      observer.follow(Pod),
      observer.follow(PersistentVolumeClaim),
    ]);
    for (const kind of kinds) stage.#kinds.set(resourceName(kind), kind);
    stage.hasNodes = nodes.items.length > 0;
    if (!stage.hasNodes) {
      const standIn = await standInWith(observer, client, { namespaces: (name) => namespaces.has(name) });
      cleanup.add(() => standIn.stop());
    }
    return stage;
  }

  /** The kind that a request names, if objects of it are stored. */
  kindAt(group: string, plural: string): Kind | undefined {
    const kind = this.#kinds.get(resourceName({ group, plural }));
    return kind?.verbs.includes("watch") ? kind : undefined;
  }

  /** The object's kind, in the object's version. */
  async kindOf(object: UnknownObject): Promise<Kind> {
    const kind = await this.client.resolve(object);
    // Discovery may have lagged a new CRD.
    if (!this.#kinds.has(resourceName(kind))) this.#kinds.set(resourceName(kind), kind);
    return kind;
  }

  isParentKind(object: UnknownObject): boolean {
    return this.subject.parents.some(({ group, kind }) => group === groupOf(object) && kind === object.kind);
  }

  /** Makes a namespace for as long as the stage lasts, unless it exists. */
  async ensureNamespace(name: string, metadata: UnknownObject["metadata"] = {}): Promise<void> {
    const made = await this.client.create(Namespace, { metadata: { ...metadata, name } }).catch(ignore(409));
    if (!made) return;
    this.cleanup.add(() => this.client.delete(Namespace, name).catch(ignore(404, 409)));
    await this.client
      .create(ServiceAccount, { metadata: { name: "default", namespace: name } })
      .catch(ignore(409));
  }
}

async function startNodes(settings: Settings, cleanup: Cleanup): Promise<string> {
  const setting = settingOf(settings);
  const folder = folderOf(`verify-${randomBytes(4).toString("hex")}`, setting);
  const kubeconfig = await clusterUp(folder, settings.nodes ?? 0, setting);
  cleanup.add(() => clusterDown(folder));
  const record = readRecord(folder);
  for (const image of settings.images ?? []) {
    setting.progress?.(`Loading ${image}`);
    if (record) await loadImage(localMachines(record), image);
  }
  return kubeconfig;
}
