import { statSync } from "node:fs";
import { isAbsolute, relative } from "node:path";
import * as z from "zod";
import { environment } from "../../client/environment.ts";
import { SetpointError } from "../../wire/errors.ts";
import { childName, isDnsLabel } from "../../wire/names.ts";
import { type Engine, kindReference, type Project, type Source } from "../files/index.ts";
import { isHookController } from "../files/locate.ts";
import { controllersOf } from "./controllers.ts";
import { type Declaration, httpUrl, parseDeclaration } from "./declaration.ts";
import { Caller } from "./protocol/caller.ts";
import { HookProgram } from "./protocol/program.ts";
import type { Setup } from "./setup.ts";

const SECTION = z.strictObject({
  command: z
    .array(z.union([z.string().min(1), z.number().transform(String)]), {
      error: "must be a list of the program and its arguments, such as [node, hook.mjs]",
    })
    .min(1)
    .optional(),
  maxAnswerMiB: z.number().positive().max(256).default(16),
  maxChildren: z.int().min(1).default(1000),
  controllers: z
    .record(
      z.string(),
      z.strictObject({
        reads: z.array(kindReference).optional(),
        otherNamespaces: z
          .union([z.literal("all"), z.array(z.string().refine(isDnsLabel, "cannot name a namespace"))], {
            error: 'must be "all" or a list of namespaces',
          })
          .optional(),
      }),
    )
    .default({}),
});

/** Documents that are not Metacontroller's, such as the hook's own Deployment, are for kubectl. */
export async function loadHooks(documents: Source[], project: Project): Promise<Engine> {
  const declarations = documents.filter(isHookController).map((each) => parseDeclaration(each, project));
  refuseTwins(declarations);
  const section = project.section("hooks");
  const { command, maxAnswerMiB, maxChildren, controllers: own } = section.parse(SECTION);
  const { settings } = project;
  const names = declarations.map(({ name }) => name);
  const unknown = Object.keys(own).find((name) => !names.includes(name));
  if (unknown) section.at("controllers", unknown).refuse(`is not a controller: use ${names.join(" or ")}`);
  if (settings.owns.length > 0) {
    throw new SetpointError('setpoint.yaml: "owns" is not for hooks: use childResources or attachments.');
  }
  if (settings.reads.length > 0 && !declarations.some(({ hooks }) => hooks.customize)) {
    throw new SetpointError('setpoint.yaml: "reads" is for a customize hook: add one, or remove "reads".');
  }

  const origin = originOverride();
  const program = command && !origin ? new HookProgram(command, project.folder) : undefined;
  const caller = new Caller({ origin, program, maxBytes: maxAnswerMiB * 2 ** 20 });
  const controllers = declarations.flatMap((declaration) => {
    const { name, hooks } = declaration;
    const at = section.at("controllers", name, "reads");
    const reads = own[name]?.reads?.map((reference, index) => project.kind(reference, at.at(index)));
    if (reads?.length && !hooks.customize) at.refuse("is for a customize hook: add one, or remove this");
    const setup: Setup = {
      ...declaration,
      caller,
      maxChildren,
      related: hooks.customize ? (reads ?? settings.reads) : [],
      otherNamespaces: own[name]?.otherNamespaces ?? settings.otherNamespaces,
    };
    return controllersOf(setup, settings, program);
  });
  return { controllers, name: childName(names[0] ?? ""), image: command && imageOf(command, project) };
}

function refuseTwins(declarations: readonly Declaration[]): void {
  const twin = declarations.find((one, at) =>
    declarations.slice(0, at).some(({ name }) => name === one.name),
  );
  twin?.source.at("metadata", "name").refuse("is the name of an earlier controller: rename one");
}

function originOverride(): URL | undefined {
  const text = environment().SETPOINT_HOOKS_URL;
  if (!text) return undefined;
  const { data } = httpUrl.safeParse(text);
  if (data?.pathname === "/" && !data.search) return data;
  throw new SetpointError(
    "SETPOINT_HOOKS_URL must be an address with no path, such as http://localhost:8000.",
  );
}

/** The project's files that the command names go in the image. Its program, if not Node, must be there. */
function imageOf(command: readonly string[], project: Project): Engine["image"] {
  const isOwnFile = (path: string): boolean => {
    const below = relative(project.folder, path);
    if (below === "" || below.startsWith("..") || isAbsolute(below)) return false;
    try {
      return statSync(path, { throwIfNoEntry: false }) !== undefined;
    } catch {
      // An argument need not be a possible path.
      return false;
    }
  };
  const [program = ""] = command;
  const supplied = program === "node" || program.includes("/") || project.written.image?.programs?.[program];
  return {
    files: command.map((word) => project.path(word)).filter(isOwnFile),
    needs: supplied ? [] : [program],
  };
}
