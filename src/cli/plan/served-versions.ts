// Lets a release that adds a version of a kind be planned before its CRD is installed.
import {
  type Client,
  type Derivation,
  type ListConsumer,
  type ListOptions,
  type ObjectList,
  type PatchOptions,
  type WatchEvent,
  type WatchOptions,
} from "../../client/api.ts";
import { type Kind, resourceName } from "../../schema/kind.ts";
import { isRecord, type UnknownObject } from "../../wire/object.ts";

/** A kind as the operator has it, and as the cluster serves it. */
interface Bridge {
  readonly ours: Kind;
  readonly served: Kind;
}

const WHOLE_WRITES = ["create", "update", "apply"];
const OTHER_VERBS = ["get", "find", "delete", "deleteAll", "revision", "subresource"];

/**
 * A client that asks for each of these kinds in the version beside it, and converts as the operator's webhook would.
 * A patch is no whole object, so it is sent as it is, unless it replaces the status.
 */
export function throughServedVersions(client: Client, versions: ReadonlyMap<Kind, string>): Client {
  const bridges = new Map<string, Bridge>();
  for (const [ours, version] of versions)
    bridges.set(resourceName(ours), {
      ours,
      served: { ...ours, version, apiVersion: `${ours.group}/${version}` },
    });
  return bridges.size > 0 ? bridged(client, bridges) : client;
}

function converted<T>({ ours }: Bridge, value: T, { apiVersion }: Kind): T {
  // Metadata alone is the same in every version.
  if (!isRecord(value) || value.kind !== ours.kind) return value;
  return (ours.definition?.convert?.(value as unknown as UnknownObject, apiVersion) ?? {
    ...value,
    apiVersion,
  }) as T;
}

function bridged(inner: Client, bridges: ReadonlyMap<string, Bridge>): Client {
  const bridgeFor = (kind: Kind, side: keyof Bridge): Bridge | undefined => {
    const bridge = bridges.get(resourceName(kind));
    return bridge?.[side].version === kind.version ? bridge : undefined;
  };
  const derive = (derivation: Derivation): Client => {
    // Writes are recorded from their replies.
    const hearing: Derivation["afterAttempt"] = (call, attempt) => {
      const bridge = call.kind && bridgeFor(call.kind, "served");
      if (!bridge) return derivation.afterAttempt?.(call, attempt);
      derivation.afterAttempt?.(
        { ...call, kind: bridge.ours },
        { ...attempt, reply: converted(bridge, attempt.reply, bridge.ours) },
      );
    };
    return bridged(inner.derive({ ...derivation, afterAttempt: hearing }), bridges);
  };
  return new Proxy(inner, {
    get(target, name): unknown {
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== "function") return member;
      if (name === "derive") return derive;
      return (...args: unknown[]): unknown => {
        const [kind, ...rest] = args;
        const bridge =
          isRecord(kind) && "plural" in kind ? bridgeFor(kind as unknown as Kind, "ours") : undefined;
        const verb = bridge && verbsOver(inner, bridge)[String(name)];
        return Reflect.apply(verb ?? member, target, verb ? rest : args);
      };
    },
  });
}

/** The client's verbs, less their first argument, which is the kind. */
function verbsOver(client: Client, bridge: Bridge): Record<string, (...args: never[]) => Promise<unknown>> {
  const { ours, served } = bridge;
  const up = <T>(object: T): T => converted(bridge, object, ours);
  const send = async (verb: string, ...args: unknown[]): Promise<unknown> =>
    up(await Reflect.apply(Reflect.get(client, verb) as () => unknown, client, [served, ...args]));
  const write = (verb: string, object: object, ...rest: unknown[]): Promise<unknown> =>
    send(
      verb,
      converted(bridge, { ...object, apiVersion: ours.apiVersion, kind: ours.kind }, served),
      ...rest,
    );
  return {
    ...Object.fromEntries(OTHER_VERBS.map((verb) => [verb, send.bind(undefined, verb)])),
    ...Object.fromEntries(WHOLE_WRITES.map((verb) => [verb, write.bind(undefined, verb)])),
    async patch(name: string, patch: object, options?: PatchOptions): Promise<unknown> {
      if (!Array.isArray(patch) || !patch.some(({ path }) => path === "/status"))
        return send("patch", name, patch, options);
      const now = up(await client.get(served, name, { namespace: options?.namespace }));
      const down = (status: unknown): unknown => converted(bridge, { ...now, status }, served).status;
      const steps = patch.map((step: { path: string; value?: unknown }) =>
        step.path === "/status" ? { ...step, value: down(step.value) } : step,
      );
      return send("patch", name, steps, options);
    },
    async list(options?: ListOptions): Promise<ObjectList<unknown>> {
      const list = await client.list(served, options);
      return { ...list, items: list.items.map(up) };
    },
    listEach: (options: ListOptions, consumer: ListConsumer<unknown>) =>
      client.listEach(served, options, {
        item: (object) => consumer.item(up(object)),
        restart: () => consumer.restart(),
      }),
    watch: (options: WatchOptions, hear: (event: WatchEvent<unknown>) => void) =>
      client.watch(served, options, (event) =>
        hear("object" in event ? { ...event, object: up(event.object) } : event),
      ),
  };
}
