import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import * as z from "zod";
import * as builtIn from "../../kinds/index.ts";
import { optional } from "../../schema/kind.ts";
import {
  type Engine,
  type EngineKind,
  type Project,
  readSource,
  type Source,
  shownFile,
  sourceOf,
} from "../files/index.ts";
import { Programs } from "../programs/programs.ts";
import { kudoController } from "./controller.ts";
import type { Blueprint, PackageTree } from "./model.ts";
import { type Task, templatesOf } from "./package/operator-file.ts";
import { readPackage, refuseLine, type Template } from "./package/package.ts";
import { resourceOptions } from "./resource.ts";

const SETTINGS = z.strictObject({
  group: z.string().default("kudo.setpoint.dev"),
  version: z.string().default("v1"),
  kind: z.string().optional(),
  packages: z.record(z.string(), z.string()).default({}),
  yamlParameters: z.array(z.string()).default([]),
  pipeImage: z.string().min(1).default("busybox:1.37"),
});
type KudoSettings = z.output<typeof SETTINGS>;

/** How many helm processes may render at once. */
const RENDERS = 4;

function kindNameOf(name: string): string {
  return name.replace(/(?:^|-+)(.)/g, (_, letter: string) => letter.toUpperCase());
}

/** Reads a package and all below it. Children come first, and the last one is the package itself. */
function readTree(root: Source, project: Project, settings: KudoSettings): PackageTree[] {
  const nodes = new Map<string, PackageTree>();
  const open = new Set<string>();
  const childOf = ({ spec }: Extract<Task, { kind: "KudoOperator" }>, at: Source): PackageTree => {
    const named = Object.hasOwn(settings.packages, spec.package) && settings.packages[spec.package];
    const file = join(named ? project.path(named) : resolve(dirname(at.file), spec.package), "operator.yaml");
    const place = at.at("package");
    if (!existsSync(file))
      place.refuse(
        `names ${spec.package}, but there is no ${shownFile(file)}: unpack the package, and give its folder here or under kudo.packages in setpoint.yaml`,
      );
    if (open.has(realpathSync(file)))
      place.refuse("names a package that installs this one: break the circle");
    const child = nodes.get(realpathSync(file)) ?? read(readSource(file));
    for (const key of ["operatorVersion", "appVersion"] as const) {
      if (spec[key] !== undefined && spec[key] !== child.package[key])
        at.at(key).refuse(
          `is not that of ${shownFile(file)}, which has ${child.package[key] ?? "none"}: make them agree`,
        );
    }
    return child;
  };
  const read = (source: Source): PackageTree => {
    const file = realpathSync(source.file);
    open.add(file);
    const pack = readPackage(source);
    const children = new Map<string, PackageTree>();
    for (const [index, task] of pack.tasks.entries())
      if (task.kind === "KudoOperator")
        children.set(task.name, childOf(task, source.at("tasks", index, "spec")));
    const { group, version } = settings;
    const kind = (source === root && settings.kind) || kindNameOf(pack.name);
    const twin = [...nodes.values()].find((node) => node.kind.kind === kind);
    if (twin)
      source
        .at("name")
        .refuse(`gives the kind ${kind}, as ${shownFile(twin.package.source.file)} does: rename one`);
    const made = project.resource({ group, version, kind, ...resourceOptions(pack) }, source.at("name"));
    if (!made.namespaced)
      source.at("name").refuse(`needs a namespaced kind: change the scope of the CRD of ${kind}`);
    const node = { package: pack, kind: made, children };
    nodes.set(file, node);
    open.delete(file);
    return node;
  };
  read(root);
  return [...nodes.values()];
}

function kindsIn(template: Template, project: Project): EngineKind[] {
  return template.kinds.flatMap(({ name, line, apiVersions }) => {
    const found = apiVersions.flatMap((apiVersion) => project.findKind({ apiVersion, kind: name }) ?? []);
    if (found.length > 0 || apiVersions.length === 0) return found;
    return refuseLine(
      template,
      line,
      `${name} of ${apiVersions.join(" or ")} is not a known kind: correct its apiVersion, or describe it under "kinds" in setpoint.yaml`,
    );
  });
}

function kindsOf({ package: pack, children }: PackageTree, project: Project): EngineKind[] {
  const core = (kind: string): EngineKind => project.kind({ apiVersion: "v1", kind }, pack.source);
  const made = pack.tasks.flatMap((task): EngineKind[] => {
    if (task.kind === "Pipe") return ["Pod", ...task.spec.pipe.map(({ kind }) => kind)].map(core);
    if (task.kind === "KudoOperator") return [(children.get(task.name) as PackageTree).kind];
    return templatesOf(task).flatMap((name) => kindsIn(pack.templates.get(name) as Template, project));
  });
  const certain: unknown[] = Object.values(builtIn);
  // A Toggle often guards a kind whose CRD the cluster may lack.
  return [...new Set([...made, ...project.settings.owns])].map((kind) =>
    kind.definition || certain.includes(kind) ? kind : optional(kind),
  );
}

/** One controller for the package, and one for each package that it installs. */
export function loadKudo(file: Source, project: Project): Engine {
  const section = project.section("kudo");
  const settings = section.parse(SETTINGS);
  if (project.written.reads.length > 0)
    sourceOf([], section.file, undefined, ["reads"]).refuse(
      "is not supported, since plans read nothing: remove it",
    );
  const { yamlParameters, pipeImage } = settings;
  const nodes = readTree(file, project, settings);
  const parameters = nodes.flatMap((node) => node.package.parameters.map(({ name }) => name));
  const stray = yamlParameters.find((name) => !parameters.includes(name));
  if (stray) section.at("yamlParameters").refuse(`names ${stray}, which is not in params.yaml: remove it`);
  const { otherNamespaces } = project.settings;
  const blueprintOf = (node: PackageTree): Blueprint => ({
    ...node,
    kinds: kindsOf(node, project),
    otherNamespaces,
    yamlParameters,
    pipeImage,
  });
  const programs = new Programs({ concurrency: RENDERS });
  return {
    name: `${nodes.at(-1)?.package.name}-operator`,
    controllers: nodes
      .toReversed()
      .map((node) => kudoController(blueprintOf(node), project.settings, programs)),
    image: { files: nodes.flatMap((node) => node.package.files), programs: ["helm"] },
  };
}
