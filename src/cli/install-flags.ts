// This file is loaded for every command's help, so it imports nothing heavy.
import type { Command } from "commander";
import type { ManifestOptions } from "../packaging/manifests.ts";
import { isDnsSubdomain } from "../wire/names.ts";
import { listOf, namespaceOf, oneOf, scopeOf } from "./flags.ts";
import { repeated } from "./program/declare.ts";
import { RUN_FLAGS } from "./run-flags/index.ts";
import { UsageError } from "./terminal.ts";

/** The flags that describe an install, as `manifests` and `deploy` take them. */
export interface InstallFlags {
  readonly image?: string;
  readonly namespace?: string;
  readonly watchNamespace?: readonly string[];
  readonly replicas?: string;
  readonly sharded?: boolean;
  readonly env?: readonly string[];
  readonly envFromSecret?: readonly string[];
  readonly pullSecret?: readonly string[];
  readonly certificates?: string;
  readonly serviceMonitor?: boolean;
  readonly networkPolicy?: boolean;
}

/** More than there are shares to deal would leave some idle. */
const MOST_REPLICAS = 256;

export function withInstallFlags(command: Command): Command {
  return command
    .option("--image <image>", "the operator's image (default: <name>:latest)")
    .option("-n, --namespace <name>", "where the operator runs (default: its name)")
    .option("--watch-namespace <names>", RUN_FLAGS.namespace.help, repeated)
    .option("--replicas <count>", "how many Pods to run (default: 2)")
    .option("--sharded", "let every replica work on a share of the objects, instead of electing one")
    .option("--env <NAME=value>", "set a variable in the operator's Pods; repeat it", repeated)
    .option("--env-from-secret <names>", "set a variable for each key of these Secrets", repeated)
    .option("--pull-secret <names>", "pull the image with these Secrets", repeated)
    .option(
      "--certificates <issuer>",
      "who issues the webhooks' certificate: operator (default) or cert-manager",
    )
    .option("--service-monitor", "add a ServiceMonitor, for the Prometheus Operator")
    .option("--network-policy", "add a NetworkPolicy that admits only webhook calls and scrapes");
}

/** Checks the flags. One that was not given stays undefined. */
export function installOptions(flags: InstallFlags): ManifestOptions {
  const { image, namespace, replicas, certificates, sharded, serviceMonitor, networkPolicy } = flags;
  if (image !== undefined && !/^[\w[][\w.:/@[\]-]*$/.test(image)) {
    throw new UsageError(`--image cannot be ${JSON.stringify(image)}: give one such as example.com/web:1.0.`);
  }
  return {
    image,
    namespace: namespace === undefined ? undefined : namespaceOf("--namespace", namespace),
    scope: scopeOf("--watch-namespace", flags.watchNamespace),
    replicas: replicas === undefined ? undefined : replicasOf(replicas),
    sharded,
    env: flags.env && Object.fromEntries(flags.env.map(variableOf)),
    envSecrets: secretsOf("--env-from-secret", flags.envFromSecret),
    pullSecrets: secretsOf("--pull-secret", flags.pullSecret),
    certificates:
      certificates === undefined
        ? undefined
        : oneOf("--certificates", certificates, ["operator", "cert-manager"]),
    serviceMonitor,
    networkPolicy,
  };
}

function replicasOf(given: string): number {
  if (/^\d+$/.test(given) && Number(given) <= MOST_REPLICAS) return Number(given);
  throw new UsageError(`--replicas cannot be ${JSON.stringify(given)}: give 0 to ${MOST_REPLICAS}.`);
}

function variableOf(given: string): [name: string, value: string] {
  const [, name, value = ""] = /^([A-Za-z_][\w.-]*)=(.*)$/s.exec(given) ?? [];
  // What was given is not repeated, since it may be a password.
  if (!name)
    throw new UsageError("--env takes NAME=value, with letters, digits and underscores in the name.");
  if (name === "SETPOINT_IMAGE") throw new UsageError("--env cannot set SETPOINT_IMAGE: it follows --image.");
  return [name, value];
}

function secretsOf(flag: string, given: readonly string[] | undefined): string[] | undefined {
  const wrong = listOf(given).find((name) => !isDnsSubdomain(name));
  if (wrong === undefined) return given && listOf(given);
  throw new UsageError(`${flag} cannot be ${JSON.stringify(wrong)}: give the name of a Secret.`);
}
