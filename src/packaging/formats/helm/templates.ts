import type { Operator } from "../../../runtime/operator.ts";
import type { UnknownObject } from "../../../wire/object.ts";
import type { Requirement } from "../../../wire/selector.ts";
import { servingOf } from "../../deployment.ts";
import { manifestsOf, type Part } from "../../manifests.ts";
import { type Install, installOf } from "../../manifests-options.ts";
import { boundRole, type Rule, rulesByPlace } from "../../rbac.ts";
import { type Files, NOTICE, nameOf } from "../files.ts";
import { combinations, type Facts } from "./conditions.ts";
import { withSettings } from "./settings.ts";
import { type Case, Computed, Markers, templateOf } from "./template.ts";

const HOME = "$.Release.Namespace";
const WATCHED = "$watched";
const CERT_MANAGER = 'eq $.Values.certificates "cert-manager"';
const SHARDED = "$.Values.sharded";
const MONITOR = "$.Values.serviceMonitor.enabled";
const POLICY = "$.Values.networkPolicy.enabled";
/** Whether tenants' objects may lie beside the operator's own, which changes what its webhooks exempt. */
const SHARED_HOME = "$sharesNamespace";

/** Each is declared at the top of the templates that use it. */
const VARIABLES: Readonly<Record<string, string>> = {
  [WATCHED]: "$.Values.watchNamespaces | default list | uniq | sortAlpha",
  [SHARED_HOME]: `or (eq ${HOME} "default") (has ${HOME} ($.Values.watchNamespaces | default list))`,
};

/** The chart's templates. Each is derived from what `manifestsOf` gives under every choice of values. */
export function templatesOf(operator: Operator): Files {
  const chart = new Templates(operator);
  const texts = {
    ...chart.crds(),
    "rbac.yaml": chart.rbac(),
    "deployment.yaml": chart.part("deployment", [WATCHED, CERT_MANAGER, SHARDED]),
    "webhooks.yaml": chart.webhooks(),
    "network.yaml": chart.part("network", [MONITOR, POLICY]),
  };
  return Object.fromEntries(
    Object.entries(texts)
      .filter(([, text]) => text !== "")
      .map(([path, text]) => [`templates/${path}`, headed(text)]),
  );
}

function headed(template: string): string {
  const declarations = Object.entries(VARIABLES)
    .filter(([name]) => new RegExp(`\\{\\{[^}]*\\${name}`).test(template))
    .map(([name, expression]) => `{{- ${name} := ${expression} }}\n`);
  return `{{- /* ${NOTICE} */}}\n${declarations.join("")}${template}`;
}

class Templates {
  readonly #operator: Operator;
  readonly #markers = new Markers();
  readonly #home = this.#markers.for(HOME);
  readonly #watched = this.#markers.for(`join "," ${WATCHED}`);

  constructor(operator: Operator) {
    this.#operator = operator;
  }

  part(part: Part, expressions: readonly string[]): string {
    const cases = this.#cases(part, expressions).map(({ facts, value }) => ({
      facts,
      value: value.map((object) => withSettings(object, this.#operator)),
    }));
    return templateOf(cases, this.#markers);
  }

  /** They are templates, since Helm never upgrades a chart's `crds` folder. */
  crds(): Files {
    const cases = this.#cases("crds", [CERT_MANAGER]);
    const files = (cases[0]?.value ?? []).map((crd, at) => {
      const each = cases.map(({ facts, value }) => ({ facts, value: value.slice(at, at + 1).map(kept) }));
      const template = `{{- if $.Values.crds.install }}\n${templateOf(each, this.#markers)}{{- end }}\n`;
      return [`crds/${nameOf(crd)}.yaml`, template] as const;
    });
    return Object.fromEntries(files);
  }

  rbac(): string {
    const once = this.#cases("rbac", [WATCHED, CERT_MANAGER]).map(({ facts, value }) => ({
      facts,
      value: value
        .filter(({ kind }) => !kind.startsWith("Role"))
        .map((each) => withSettings(each, this.#operator)),
    }));
    return templateOf(once, this.#markers) + this.#roles();
  }

  webhooks(): string {
    const cases = combinations([WATCHED, CERT_MANAGER, SHARED_HOME]).map((facts) => {
      // An install shares its namespace if it watches it. That scope is then replaced with the real one.
      const scope = facts.has(SHARED_HOME) ? [this.#watched, this.#home] : [this.#watched];
      const objects = manifestsOf(this.#operator, { ...this.#install(facts), scope, only: ["webhooks"] });
      return { facts, value: objects.map((object) => this.#withNamespaces(object, facts.has(WATCHED))) };
    });
    return templateOf(cases, this.#markers);
  }

  /** A namespace's Role depends on whether it is the operator's own, watched, or named in its code. */
  #roles(): string {
    const place = this.#markers.for("$place");
    const named = [...this.#rules(this.#install(new Set([WATCHED]))).keys()].filter(
      (name) => name && !this.#markers.areIn(name),
    );
    const [isHome, isWatched] = [`eq $place ${HOME}`, `has $place ${WATCHED}`];
    const cases = [place, ...named].flatMap((name) =>
      combinations([WATCHED, CERT_MANAGER, isHome, isWatched])
        .filter((facts) => facts.has(WATCHED) || !facts.has(isWatched))
        .map((facts) => {
          const install = this.#install(facts);
          const namespace = facts.has(isHome) ? name : this.#home;
          const scope = facts.has(isWatched) ? [name] : install.scope;
          const rules = this.#rules({ ...install, namespace, scope }).get(name);
          return {
            facts: name === place ? facts : new Set([...facts, `eq $place "${name}"`]),
            value: rules ? boundRole(this.#operator, install, place, rules) : [],
          };
        }),
    );
    const places = `concat (list ${[HOME, ...named.map((name) => `"${name}"`)].join(" ")}) ${WATCHED}`;
    return `{{- range $place := ${places} | uniq | sortAlpha }}\n${templateOf(cases, this.#markers)}{{- end }}\n`;
  }

  #rules(install: Install): Map<string, Rule[]> {
    return rulesByPlace(this.#operator, { ...install, webhooks: servingOf(this.#operator, install) });
  }

  /** Leaves the lists of namespaces in a webhook's selector to the template, which sorts them as we do. */
  #withNamespaces(object: UnknownObject, isScoped: boolean): object {
    type Entry = { readonly namespaceSelector?: { readonly matchExpressions: readonly Requirement[] } };
    const { webhooks } = object as { webhooks?: readonly Entry[] };
    const filled = ({ values = [], ...rest }: Requirement): object[] => {
      if (values.includes(this.#watched))
        return isScoped ? [{ ...rest, values: new Computed(`toJson ${WATCHED}`, "scalar") }] : [];
      if (!values.includes(this.#home)) return [values.length > 0 ? { ...rest, values } : rest];
      const others = values.filter((name) => name !== this.#home).map((name) => `"${name}"`);
      const list = `list ${[...others, HOME].join(" ")} | uniq | sortAlpha | toJson`;
      return [{ ...rest, values: new Computed(list, "scalar") }];
    };
    const entries = webhooks?.map((entry) => {
      const matchExpressions = entry.namespaceSelector?.matchExpressions.flatMap(filled) ?? [];
      return { ...entry, namespaceSelector: matchExpressions.length > 0 ? { matchExpressions } : undefined };
    });
    return { ...object, webhooks: entries };
  }

  #cases(part: Part, expressions: readonly string[]): Case<UnknownObject[]>[] {
    return combinations(expressions).map((facts) => ({
      facts,
      value: manifestsOf(this.#operator, { ...this.#install(facts), only: [part] }),
    }));
  }

  #install(facts: Facts): Install {
    return installOf(this.#operator, {
      namespace: this.#home,
      scope: facts.has(WATCHED) ? [this.#watched] : undefined,
      image: this.#markers.for(`include "${this.#operator.name}.image" $`),
      certificates: facts.has(CERT_MANAGER) ? "cert-manager" : "operator",
      sharded: facts.has(SHARDED),
      serviceMonitor: facts.has(MONITOR),
      networkPolicy: facts.has(POLICY),
    });
  }
}

/** Deleting a CRD deletes every object of its kind. */
function kept(crd: UnknownObject): UnknownObject {
  const annotations = { ...crd.metadata?.annotations, "helm.sh/resource-policy": "keep" };
  return { ...crd, metadata: { ...crd.metadata, annotations } };
}
