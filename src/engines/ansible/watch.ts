// One entry of watches.yaml.
import * as z from "zod";
import type { Environment } from "../../client/environment.ts";
import { isLabelKey } from "../../wire/names.ts";
import { isRecord } from "../../wire/object.ts";
import type { Selector } from "../../wire/selector.ts";
import { type Source, WATCH_KEYS } from "../files/index.ts";

export type Variables = Readonly<Record<string, unknown>>;

/** What one run plays. */
export interface Play {
  readonly type: "role" | "playbook";
  /** As written. */
  readonly name: string;
  readonly vars: Variables;
}

export interface Watch {
  readonly group: string;
  readonly version: string;
  readonly kind: string;
  readonly play: Play;
  readonly finalizer?: { readonly name: string; readonly play: Play };
  readonly selector?: Selector;
  readonly reconcilePeriod: number;
  readonly manageStatus: boolean;
  readonly watchDependentResources: boolean;
  readonly watchClusterScopedResources: boolean;
  readonly watchAnnotationsChanges: boolean;
  readonly snakeCaseParameters: boolean;
  readonly blacklist: readonly { readonly group: string; readonly kind: string }[];
}

const DEFAULT_PERIOD = 10 * 3_600_000;

const PLAY_KEYS = {
  role: z.string().nullish(),
  playbook: z.string().nullish(),
  vars: z.record(z.string(), z.unknown()).nullish(),
};

const WATCH = z.strictObject({
  ...WATCH_KEYS,
  ...PLAY_KEYS,
  finalizer: z
    .strictObject({
      name: z.string().refine(isLabelKey, "must be a name such as example.com/finalizer"),
      ...PLAY_KEYS,
    })
    .nullish(),
  manageStatus: z.boolean().default(true),
  watchDependentResources: z.boolean().default(true),
  watchClusterScopedResources: z.boolean().default(false),
  watchAnnotationsChanges: z.boolean().default(false),
  snakeCaseParameters: z.boolean().default(true),
  // Every value is marked, whatever this says.
  markUnsafe: z.boolean().optional(),
  // No run's files are kept, which is within any such limit.
  maxRunnerArtifacts: z.int().min(0).optional(),
  blacklist: z
    .array(z.strictObject({ group: z.string().default(""), version: z.string(), kind: z.string() }))
    .nullish(),
});

type WrittenPlay = Pick<z.output<typeof WATCH>, keyof typeof PLAY_KEYS>;

export function readWatch(source: Source, env: Environment): Watch {
  const { finalizer, blacklist, reconcilePeriod, ...written } = source.parse(WATCH);
  const play = playOf(written, source, env) ?? source.refuse("has an empty role or playbook: name one");
  const watch = {
    ...written,
    play,
    blacklist: blacklist ?? [],
    reconcilePeriod: reconcilePeriod || DEFAULT_PERIOD,
  };
  if (!finalizer) return watch;
  const at = source.at("finalizer");
  const own = playOf(finalizer, at, env);
  if (!own && Object.keys(finalizer.vars ?? {}).length === 0)
    at.refuse("would run as any reconcile does: give it a role, a playbook or vars");
  const vars = { ...play.vars, ...expanded(finalizer.vars, env) };
  return { ...watch, finalizer: { name: finalizer.name, play: { ...(own ?? play), vars } } };
}

function playOf({ role, playbook, vars }: WrittenPlay, at: Source, env: Environment): Play | undefined {
  if (role && playbook) at.refuse("has both a role and a playbook: keep one");
  const name = role || playbook;
  return name ? expanded({ type: role ? "role" : "playbook", name, vars: vars ?? {} }, env) : undefined;
}

/** Replaces each reference to an environment variable that is set. */
function expanded<T>(value: T, env: Environment): T {
  if (typeof value === "string") {
    const replace = (whole: string, braced?: string, bare?: string): string => {
      const name = braced ?? bare ?? "";
      return (Object.hasOwn(env, name) ? env[name] : undefined) ?? whole;
    };
    return value.replace(/\$(?:\{(\w+)\}|(\w+))/g, replace) as T;
  }
  if (Array.isArray(value)) return value.map((item: unknown) => expanded(item, env)) as T;
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, expanded(item, env)])) as T;
}
