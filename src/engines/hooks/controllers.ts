import type { Waiting } from "../../runtime/context.ts";
import { type Controller, controller } from "../../runtime/controller.ts";
import { childName, labelValue } from "../../wire/names.ts";
import type { StoredMeta } from "../../wire/object.ts";
import { satisfies } from "../../wire/selector.ts";
import type { Settings } from "../files/index.ts";
import { REVISION } from "./children/revisions.ts";
import type { ParentRule } from "./declaration.ts";
import { Memo } from "./memo.ts";
import type { HookProgram } from "./protocol/program.ts";
import { type HookContext, type Live, LONGEST_TIMER, type Setup } from "./setup.ts";
import { hasStatus } from "./status.ts";
import { reconcile } from "./sync.ts";

/** One controller for each kind of parent. It may touch the kinds that its own declaration names, and no other. */
export function controllersOf(setup: Setup, settings: Settings, program?: HookProgram): Controller[] {
  const { type, hooks, children } = setup;
  const kinds = children.map(({ kind }) => kind);
  const revisions = children.some(({ rolling }) => rolling) ? [REVISION] : [];
  const calling =
    (hooks.customize?.timeout ?? 0) + Math.max(hooks.sync.timeout, hooks.finalize?.timeout ?? 0) * 2;
  return setup.parents.map((rule) => {
    const { kind } = rule;
    const step =
      (finalizing: boolean) =>
      (parent: Live, ctx: HookContext): Promise<Waiting | undefined> => {
        if (program) ctx.hold("program", () => program.retain());
        const memo = ctx.hold("memo", () => new Memo());
        return reconcile({ setup, kind, parent, ctx, memo }, rule, finalizing);
      };
    const selects = rule.labels.length + rule.annotations.length > 0;
    return controller(kind, {
      name: type === "composite" ? childName(setup.name) : childName(setup.name, kind.plural),
      owns: [...new Set([...kinds, ...revisions])],
      // Orphans, and the children that Metacontroller made, lack the label by which owned kinds are cached.
      reads: [...new Set([...kinds, ...setup.related])],
      // For a decorator's labels, and for the finalizer of a finalize hook that has since been removed.
      permissions: [...settings.permissions, { kind, verbs: ["patch"] }],
      finalizer: `metacontroller.io/${labelValue(`${type}controller-${setup.name}`)}`,
      otherNamespaces: setup.otherNamespaces,
      selector: hooks.finalize ? undefined : { matchExpressions: rule.labels },
      when: selects ? (metadata) => isSelected(rule, metadata) : undefined,
      status: !hasStatus(kind) ? "none" : type === "composite" ? "standard" : "fields",
      concurrency: settings.concurrency,
      timeout: settings.timeout ?? Math.min(100_000 + calling, LONGEST_TIMER),
      triggers: program ? [(context) => program.serve(context)] : [],
      reconcile: step(false),
      finalize: hooks.finalize && step(true),
    });
  });
}

function isSelected(rule: ParentRule, { labels, annotations }: StoredMeta): boolean {
  return satisfies(labels, rule.labels) && satisfies(annotations, rule.annotations);
}
