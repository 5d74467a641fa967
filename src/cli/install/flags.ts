import { existsSync, readFileSync } from "node:fs";
import { SEVERITIES } from "../../audit/index.ts";
import { type Waiver, waiversIn } from "../../audit/waivers.ts";
import type { Client } from "../../client/api.ts";
import type { Timing } from "../../lifecycle/install/advance.ts";
import type { Settings } from "../../lifecycle/install/plan/plan.ts";
import { loadBundle } from "../../lifecycle/sources/bundles.ts";
import { parseSource } from "../../lifecycle/sources/source.ts";
import type { Bundle } from "../../packaging/olm/bundle.ts";
import { isBundleFolder } from "../../packaging/olm/folder.ts";
import { messageOf, SetpointError } from "../../wire/errors.ts";
import { readYaml } from "../../wire/yaml.ts";
import type { CatalogFlags } from "../catalog/flags.ts";
import type { BuildFlags } from "../commands/build.ts";
import type { ConnectFlags } from "../connect.ts";
import { durationOf, listOf, namespaceOf, oneOf, scopeOf } from "../flags.ts";
import { outputOf } from "../output.ts";
import { UsageError } from "../terminal.ts";

export interface PlaceFlags extends ConnectFlags {
  readonly namespace?: string;
  readonly timeout?: string;
}

export interface ChangeFlags extends PlaceFlags, CatalogFlags, Pick<BuildFlags, "tag" | "base" | "platform"> {
  readonly dryRun?: boolean;
  readonly output?: string;
  readonly settle?: string;
  readonly wait: boolean;
  readonly acceptCrdChange?: readonly string[];
  readonly approve?: string;
  readonly yes?: boolean;
  readonly channel?: string;
  readonly version?: string;
  readonly watchNamespace?: readonly string[];
  readonly watchAll?: boolean;
  readonly env?: readonly string[];
  readonly adopt?: boolean;
  readonly audit?: string;
  readonly auditWaivers?: string;
  readonly skipDependencies?: boolean;
  readonly approval?: string;
  readonly image?: string;
  readonly managed?: boolean;
  readonly unmanaged?: boolean;
  readonly ignoreEdges?: boolean;
  readonly retry?: boolean;
}

export const APPROVALS = ["NewPermissions", "Manual", "Automatic"] as const;

/** Refuses a wrong call before anything is read or changed. */
export function checkFlags(flags: ChangeFlags): void {
  if (flags.output !== undefined && !flags.dryRun) throw new UsageError("--output needs --dry-run.");
  outputOf(flags);
  if (flags.managed && flags.unmanaged) throw new UsageError("Give either --managed or --unmanaged.");
  if (flags.watchAll && flags.watchNamespace)
    throw new UsageError("Give either --watch-all or --watch-namespace.");
  if (flags.auditWaivers !== undefined && flags.audit === undefined)
    throw new UsageError("--audit-waivers needs --audit.");
  if (flags.approval !== undefined) oneOf("--approval", flags.approval, APPROVALS);
  const empty = (["version", "channel", "approve", "image"] as const).find(
    (flag) => flags[flag]?.trim() === "",
  );
  if (empty) throw new UsageError(`--${empty} cannot be empty.`);
  namespaceIn(flags, undefined);
  timingOf(flags);
  settingsOf(flags);
}

export function namespaceIn(flags: PlaceFlags, client: Client | undefined): string {
  return namespaceOf("--namespace", flags.namespace ?? client?.namespace ?? "default");
}

export function timeoutOf({ timeout = "5m" }: PlaceFlags): number {
  return durationOf("--timeout", timeout);
}

export function timingOf(flags: ChangeFlags): Timing {
  const { settle = "10s" } = flags;
  return { timeout: timeoutOf(flags), settle: /^0s?$/.test(settle) ? 0 : durationOf("--settle", settle) };
}

/** The settings that the flags give. Variables are added to those in force, and `NAME-` removes one. */
export function settingsOf(flags: ChangeFlags, inForce: Settings["env"] = {}): Settings {
  const env = new Map(Object.entries(inForce));
  for (const given of flags.env ?? []) {
    const [, name, value] = /^([A-Za-z_][\w.-]*?)(?:-|=(.*))$/s.exec(given) ?? [];
    if (!name)
      throw new UsageError(
        `--env cannot be ${JSON.stringify(given)}: write NAME=value, or NAME- to remove one.`,
      );
    if (value === undefined) env.delete(name);
    else env.set(name, value);
  }
  const failOn = flags.audit === undefined ? undefined : oneOf("--audit", flags.audit, SEVERITIES);
  return {
    watchNamespaces: flags.watchAll ? [] : scopeOf("--watch-namespace", flags.watchNamespace),
    env: Object.fromEntries(env),
    acceptedCrdChanges: flags.acceptCrdChange && listOf(flags.acceptCrdChange),
    adopt: flags.adopt,
    audit: failOn && {
      failOn,
      waivers: flags.auditWaivers === undefined ? undefined : waiversAt(flags.auditWaivers),
    },
  };
}

function waiversAt(file: string): Waiver[] {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    throw new SetpointError(`Cannot read ${file} (${messageOf(error)}): check --audit-waivers.`);
  }
  return waiversIn(readYaml(bytes, file), file);
}

/** The bundle that an argument points at, or nothing if it names a package. */
export async function bundleAt(what: string, flags: ChangeFlags): Promise<Bundle | undefined> {
  const isArchive = /\.(tar|tgz|gz)$/.test(what) && existsSync(what);
  if (/^\w[\w.+-]*$/.test(what) && !isBundleFolder(what) && !isArchive) return undefined;
  if (flags.channel ?? flags.version)
    throw new UsageError("--channel and --version choose from a catalog: name a package.");
  return (await loadBundle(parseSource(what), { insecure: flags.insecureRegistry })).bundle;
}
