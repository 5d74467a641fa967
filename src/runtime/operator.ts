import { type Kind, resourceName } from "../schema/kind.ts";
import type { Webhook } from "../webhooks/admission/declare.ts";
import { SetpointError } from "../wire/errors.ts";
import { isDnsLabel } from "../wire/names.ts";
import type { Controller } from "./controller.ts";
import { type ImageOptions, imageProblem } from "./image.ts";

const CAPABILITY_LEVELS = [
  "Basic Install",
  "Seamless Upgrades",
  "Full Lifecycle",
  "Deep Insights",
  "Auto Pilot",
] as const;

/** What `operator()` takes. */
export interface OperatorOptions {
  /** Names the Deployment and its RBAC, and marks every child, so it must not change. */
  readonly name: string;
  /** For catalogs. It comes before the one in package.json. */
  readonly description?: string;
  /** The capability level that its bundle claims; "Basic Install" by default. */
  readonly capabilities?: (typeof CAPABILITY_LEVELS)[number];
  readonly controllers?: readonly Controller[];
  /** Results of `validation()` and `mutation()`. Mutations run in this order. */
  readonly webhooks?: readonly Webhook[];
  /** What `setpoint build` puts in the image beside the code. */
  readonly image?: ImageOptions;
  /** `false` if its controllers share memory: asked to shard, it elects a leader instead. */
  readonly shardable?: boolean;
}

/** An operator's declaration. It holds no state, so it can be started any number of times. */
export interface Operator extends Pick<OperatorOptions, "description" | "capabilities"> {
  readonly [Symbol.toStringTag]: "SetpointOperator";
  readonly name: string;
  readonly controllers: readonly Controller[];
  readonly webhooks: readonly Webhook[];
  readonly image?: ImageOptions;
  readonly shardable?: boolean;
}

/** Gathers controllers and webhooks into an operator. Export it as the file's default. */
export function operator(options: OperatorOptions): Operator {
  const { controllers = [], webhooks = [] } = options;
  const declared = { ...options, controllers, webhooks };
  const problem = problemOf(options) ?? webhookProblem(webhooks) ?? imageProblem(options.image);
  if (problem)
    throw new SetpointError(`The operator ${JSON.stringify(options.name)} is invalid: ${problem}.`);
  return Object.freeze({ [Symbol.toStringTag]: "SetpointOperator" as const, ...declared });
}

function webhookProblem(webhooks: readonly Webhook[]): string | undefined {
  if (!Array.isArray(webhooks) || webhooks.some((each) => typeof each?.handle !== "function")) {
    return '"webhooks" must list results of validation() or mutation()';
  }
  const all = webhooks as readonly Webhook[];
  const twin = all.find((one, at) =>
    all.slice(0, at).some(({ type, name }) => type === one.type && name === one.name),
  );
  return twin && `two webhooks that ${twin.type} are named "${twin.name}"; give one another name`;
}

function problemOf({
  name,
  webhooks,
  image: _image,
  shardable: _shardable,
  description = "",
  capabilities = CAPABILITY_LEVELS[0],
  controllers = webhooks && [],
  ...rest
}: OperatorOptions): string | undefined {
  // A misspelt "webhooks" would otherwise turn policy off in silence.
  const [stray] = Object.keys(rest);
  if (stray) return `it has no option "${stray}"`;
  if (!isDnsLabel(name)) return "its name must be at most 63 lower-case letters, digits and dashes";
  if (typeof description !== "string") return '"description" must be text';
  if (!CAPABILITY_LEVELS.includes(capabilities))
    return `"capabilities" must be one of ${CAPABILITY_LEVELS.join(", ")}`;
  if (!Array.isArray(controllers) || controllers.some((each) => typeof each?.reconcile !== "function")) {
    return '"controllers" must list results of controller()';
  }
  const names = new Set<string>();
  const reporting = new Set<string>();
  for (const each of controllers as readonly Controller[]) {
    if (names.has(each.name)) return `two controllers are named "${each.name}"; give one another name`;
    names.add(each.name);
    if (each.status !== "standard" || each.selector.length > 0 || each.when) continue;
    if (reporting.has(resourceName(each.kind))) {
      return `two controllers would fight over the status of ${each.kind.kind}; set status: "fields" on one`;
    }
    reporting.add(resourceName(each.kind));
  }
  return undefined;
}

export function isOperator(value: unknown): value is Operator {
  return (value as Partial<Operator> | undefined)?.[Symbol.toStringTag] === "SetpointOperator";
}

function madeByResource({ controllers, webhooks }: Operator): { own: Kind[]; borrowed: Kind[] } {
  const isMade = (kind: Kind): boolean => kind.definition !== undefined;
  const served = [...controllers, ...webhooks].map(({ kind }) => kind).filter(isMade);
  const written = controllers.flatMap(({ owns, writes, deletes }) => [...owns, ...writes, ...deletes]);
  const own = [...served, ...written.filter(isMade)];
  const read = [...controllers, ...webhooks].flatMap(({ reads }) => reads).filter(isMade);
  // A kind of settings is only read, too. Its group tells it from one that another operator's code defines.
  const isOwn = (kind: Kind): boolean =>
    own.length === 0 ||
    served.some(({ group }) => group === kind.group) ||
    own.some((each) => resourceName(each) === resourceName(kind));
  return { own: [...own, ...read.filter(isOwn)], borrowed: read.filter((kind) => !isOwn(kind)) };
}

/** The kinds made by `resource()` whose CRDs the operator ships. */
export function definedKinds(operator: Operator): Kind[] {
  return newestOf(madeByResource(operator).own);
}

/** The kinds made by `resource()` that it only reads, in a group that is not its own. Their owner installs them. */
export function borrowedKinds(operator: Operator): Kind[] {
  return newestOf(madeByResource(operator).borrowed);
}

/** One kind for each resource: of two versions, the one whose CRD holds the other too. */
export function newestOf(kinds: readonly Kind[]): Kind[] {
  const count = ({ definition }: Kind): number => definition?.versions.length ?? 0;
  const newest = new Map<string, Kind>();
  for (const kind of kinds) {
    if (count(kind) >= count(newest.get(resourceName(kind)) ?? kind)) newest.set(resourceName(kind), kind);
  }
  return [...newest.values()];
}

/** The kinds whose conversion webhook the operator serves. */
export function convertedKinds(operator: Operator): Kind[] {
  return definedKinds(operator).filter((kind) => kind.definition?.convert);
}

/** Whether the API server needs to call the operator, for admission or for conversion. */
export function hasWebhooks(operator: Operator): boolean {
  return operator.webhooks.length > 0 || convertedKinds(operator).length > 0;
}
