import { join } from "node:path";
import type { Client } from "../../client/api.ts";
import { breaksInCluster, deployOperator } from "../../packaging/deploy/apply.ts";
import { removeOperator } from "../../packaging/deploy/remove.ts";
import { LOCAL_BASE } from "../../packaging/image/base.ts";
import { hostPlatform, platformName } from "../../packaging/oci/image.ts";
import type { Operator } from "../../runtime/operator.ts";
import { machinesOf } from "../../testing/faults/machines.ts";
import { recordServing } from "../../testing/local/record.ts";
import { settingOf } from "../../testing/programs/find.ts";
import { SetpointError } from "../../wire/errors.ts";
import { type ConnectFlags, withClient } from "../connect.ts";
import { durationOf } from "../flags.ts";
import { type InstallFlags, installOptions } from "../install-flags.ts";
import { loadOperator, withScratch } from "../load/load.ts";
import { print, say, UsageError } from "../terminal.ts";
import { type BuildFlags, buildImage } from "./build.ts";
import { lineOf, requireValidRules } from "./manifests-check.ts";

export interface DeployFlags extends ConnectFlags, InstallFlags, Omit<BuildFlags, "out" | "push"> {
  readonly timeout: string;
  readonly force?: boolean;
  readonly skipRuleCheck?: boolean;
  readonly remove?: boolean;
  readonly deleteData?: boolean;
}

export async function deploy(path: string, flags: DeployFlags): Promise<void> {
  const options = installOptions(flags);
  const patience = { progress: say, timeout: durationOf("--timeout", flags.timeout) };
  if (flags.deleteData && !flags.remove) throw new UsageError("--delete-data needs --remove.");
  if (flags.remove && options.scope) {
    throw new UsageError("--remove acts where the installed operator watches: leave out --watch-namespace.");
  }
  if (flags.image !== undefined && (flags.tag ?? flags.base ?? flags.platform) !== undefined) {
    throw new UsageError("--image names one that is already built: leave out --tag, --base and --platform.");
  }
  const operator = await loadOperator(path);
  const { name } = operator;
  const { namespace = name } = options;

  await withClient(flags, async (client) => {
    if (flags.remove) {
      say(`Removing ${name} from ${client.server}`);
      const removal = { ...patience, namespace, deleteData: flags.deleteData ?? false };
      const kept = removal.deleteData ? "" : " Its CRDs, their objects and what it made for them stay.";
      if (await removeOperator(client, operator, removal)) return print(`${name} is removed.${kept}`);
      return print(`${name} is not deployed in namespace ${namespace}.`);
    }
    say(`Deploying ${name} to ${client.server}`);
    if (!flags.skipRuleCheck) requireValidRules(operator);
    await requireCompatible(client, operator, flags.force ?? false);
    const image = flags.image ?? (await deliverImage(client, path, operator, flags));
    await deployOperator(client, operator, { ...options, image }, patience);
    print(`${name} is deployed in namespace ${namespace}, from ${image}.`);
  });
}

async function requireCompatible(client: Client, operator: Operator, force: boolean): Promise<void> {
  const findings = await breaksInCluster(client, operator);
  say(...findings.map((finding) => `${force ? "warning: " : ""}${lineOf(finding)}`));
  if (findings.length === 0 || force) return;
  throw new SetpointError(
    "Nothing was changed, since the new CRDs would break stored objects or clients: undo the above, make it in a new version of the resource, or pass --force.",
  );
}

/** Builds the image and brings it within the nodes' reach. Its name changes just when its content does. */
export async function deliverImage(
  client: Client,
  path: string,
  operator: Operator,
  { tag, base, platform, insecureRegistry }: Omit<BuildFlags, "out" | "push">,
): Promise<string> {
  const build = { operator, tag, base, platform, insecureRegistry };
  if (tag !== undefined) {
    const { name, digest } = await buildImage(path, { ...build, push: true });
    return `${name}@${digest}`;
  }
  const setting = settingOf();
  const local = recordServing(client.server, setting);
  if (local?.nodes === 0) {
    throw new SetpointError(
      'This cluster has no nodes to run Pods: use "setpoint run", or start one with "setpoint cluster up --nodes 1".',
    );
  }
  const machines = await machinesOf(client, setting);
  if (!machines) {
    throw new UsageError(
      "This cluster's nodes pull from a registry: give --tag registry.example.com/team/name:1.0 to push there, or --image.",
    );
  }
  return withScratch(async (scratch) => {
    const out = join(scratch, "image.tar");
    const { name } = await buildImage(path, {
      ...build,
      out,
      tag: `setpoint.local/${operator.name}`,
      tagByDigest: true,
      // Our own nodes are this machine, so they can run its Node, and nothing need be fetched.
      base: base ?? (local && LOCAL_BASE),
      platform: platform ?? [platformName(hostPlatform())],
    });
    say(`Loading ${name} onto every node`);
    await machines.load(out);
    return name;
  });
}
