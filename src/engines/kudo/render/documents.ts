// Runs a plan's templates with helm, and reads their YAML.
import { ReconcileError } from "../../../runtime/outcome.ts";
import { messageOf } from "../../../wire/errors.ts";
import { sameJson } from "../../../wire/object.ts";
import { oneLine } from "../../../wire/text.ts";
import { readYaml } from "../../../wire/yaml.ts";
import { type Rendering, TemplateError } from "../../programs/templates.ts";
import type { Blueprint } from "../model.ts";
import type { Template } from "../package/package.ts";
import { type Parameter, templateValue } from "../package/parameters.ts";
import { departure, FILLERS, twinOf } from "./twins.ts";

export type Renderer = (rendering: Rendering) => Promise<string[]>;

export interface Request {
  readonly template: string;
  readonly context: { readonly Params: Readonly<Record<string, unknown>>; readonly [key: string]: unknown };
}

/** A request, and the twins that it needs because of these parameters. */
interface Guarded {
  readonly request: Request;
  readonly suspects: readonly string[];
  readonly twins: readonly Request[];
}

/** A default or a choice is the package's own text. */
function isAuthors(parameter: Parameter, value: unknown): boolean {
  const known = [parameter.default, ...(parameter.enum ?? [])];
  return known.some((each) => sameJson(templateValue(parameter, each), value));
}

function guarded(request: Request, { package: pack, yamlParameters }: Blueprint): Guarded {
  const { splits, anyParameter, parameters: mentions } = pack.templates.get(request.template) as Template;
  const { Params } = request.context;
  const twin = (name: string, filler: string): unknown =>
    twinOf(Params[name], yamlParameters.includes(name) ? "yaml" : splits ? "commas" : "text", filler);
  const risky = pack.parameters
    .filter((parameter) => !isAuthors(parameter, Params[parameter.name]))
    .map(({ name }) => name)
    .filter((name) => !sameJson(twin(name, FILLERS[0]), Params[name]));
  const twins = (risky.length > 0 ? FILLERS : []).map((filler) => {
    const values = Object.fromEntries(risky.map((name) => [name, twin(name, filler)]));
    return { ...request, context: { ...request.context, Params: { ...Params, ...values } } };
  });
  const named = risky.filter((name) => anyParameter || mentions.some((mention) => mention.name === name));
  return { request, twins, suspects: named.length > 0 ? named : risky };
}

function unsafe(suspects: readonly string[], problem: string): ReconcileError {
  const remedy =
    "Change the value, or quote it in the template. If it is meant to hold YAML, list it under kudo.yamlParameters in setpoint.yaml.";
  return new ReconcileError("UnsafeValue", `The value of ${suspects.join(" or ")} ${problem}. ${remedy}`);
}

function documentsOf(
  { request: { template }, suspects }: Guarded,
  [text = "", ...twins]: string[],
): unknown[] {
  const parsed = (each: string): unknown[] | Error => {
    try {
      return readYaml(each, `${template}, as rendered`);
    } catch (error) {
      return new ReconcileError("TemplateError", messageOf(error));
    }
  };
  const real = parsed(text);
  const [first = real, second = real] = twins.map((twin) => (twin === text ? real : parsed(twin)));
  if (real instanceof Error)
    throw first instanceof Error ? real : unsafe(suspects, `breaks the YAML of ${template}`);
  const path = first === real && second === real ? undefined : departure(real, first, second);
  if (path === undefined) return real;
  const place = oneLine(path.replace(/^\[\d+\]\.?/, ""), 200);
  throw unsafe(suspects, `changes the structure of ${template}${place && ` at ${place}`}`);
}

/** One helm process serves all but the files that define templates, which it would share between them. */
async function renderTexts(
  requests: readonly Request[],
  { package: pack }: Blueprint,
  render: Renderer,
): Promise<string[]> {
  const fileOf = ({ template }: Request): Template => pack.templates.get(template) as Template;
  const texts = new Map<Request, string | undefined>();
  const groupOf = (each: Request): string => (fileOf(each).defines ? each.template : "");
  for (const group of new Set(requests.map(groupOf))) {
    const renders = requests.filter((each) => groupOf(each) === group);
    const templates = Object.fromEntries(renders.map((each) => [each.template, fileOf(each).text]));
    const rendered = await render({ templates, renders });
    for (const [at, each] of renders.entries()) texts.set(each, rendered[at]);
  }
  return requests.map((each) => texts.get(each) as string);
}

/** The documents of each request. Throws if a template fails, or a value does not stay in its place. */
export async function renderDocuments(
  requests: readonly Request[],
  blueprint: Blueprint,
  render: Renderer,
): Promise<unknown[][]> {
  if (requests.length === 0) return [];
  const attempt = (renders: readonly Request[]): Promise<string[] | TemplateError> =>
    renderTexts(renders, blueprint, render).catch((error: unknown) => {
      if (error instanceof TemplateError) return error;
      throw error;
    });
  const all = requests.map((request) => guarded(request, blueprint));
  const texts = await attempt(all.flatMap(({ request, twins }) => [request, ...twins]));
  if (texts instanceof TemplateError) {
    const suspects = [...new Set(all.flatMap((each) => each.suspects))];
    const alone = suspects.length > 0 ? await attempt(requests) : texts;
    if (alone instanceof TemplateError) throw new ReconcileError("TemplateError", alone.message);
    throw unsafe(suspects, "cannot be checked, since a template fails without its punctuation");
  }
  return all.map((each) => documentsOf(each, texts.splice(0, 1 + each.twins.length)));
}
