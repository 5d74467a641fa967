import { describe, expect, test } from "vitest";
import { controller, operator as operatorOf, validation } from "../../src/index.ts";
import { ClusterRole, ConfigMap, Namespace, Secret } from "../../src/kinds/index.ts";
import { chartOf } from "../../src/packaging/formats/helm/chart.ts";
import { manifestsOf } from "../../src/packaging/manifests.ts";
import { readYaml } from "../../src/wire/yaml.ts";
import { ENV, hostingIn, notesIn, TEXTS } from "./fixtures/operators.ts";
import { HELMS, helmOf, objectsOf, ofKind, outputOf, sorted, written } from "./fixtures/tools.ts";

const hosting = hostingIn("example.com", { namespaceSelector: { team: "web" } });
const { notes } = notesIn("example.com");
const release = { version: "1.2.0" };

/** The yaml format, as a chart differs from it: Helm makes the namespace, and must keep the CRDs. */
function expected(operator, options) {
  const objects = manifestsOf(operator, options).filter(({ kind }) => kind !== "Namespace");
  const kept = ({ metadata, ...crd }) => ({
    ...crd,
    metadata: { ...metadata, annotations: { ...metadata.annotations, "helm.sh/resource-policy": "keep" } },
  });
  return sorted(objects.map((each) => (each.kind === "CustomResourceDefinition" ? kept(each) : each)));
}

test("a chart is the same each time", () => {
  expect(chartOf(hosting, {}, release)).toEqual(chartOf(hosting, {}, release));
});

describe.each(HELMS)("Helm %s", (version) => {
  async function renderer(operator, options = {}, about = release) {
    const [helm, chart] = [await helmOf(version), written(chartOf(operator, options, about))];
    const run = (namespace, values?) => helm(["template", "any", chart, "--namespace", namespace], values);
    const render = async (namespace, values?) => sorted(await objectsOf(run(namespace, values)));
    return { helm, chart, run, render };
  }

  test.each([
    ["no flag", {}],
    [
      "every flag",
      {
        image: `localhost:5000/a/b:1.0@sha256:${"a".repeat(64)}`,
        scope: ["shop", "123"],
        replicas: 0,
        sharded: true,
        env: { A: "1" },
        envSecrets: ["credentials"],
        pullSecrets: ["registry"],
        certificates: "cert-manager",
        serviceMonitor: true,
        networkPolicy: true,
      },
    ],
  ])("with %s, the chart passes a strict lint and renders the yaml format", async (_, options) => {
    const { helm, chart, render } = await renderer(hosting, options);
    expect(await outputOf(helm(["lint", "--strict", chart]))).toContain("0 chart(s) failed");
    expect(await render("ops")).toEqual(expected(hosting, { ...options, namespace: "ops" }));
  });

  test("wherever it is installed and whatever it watches, it renders the yaml format", async () => {
    const { render } = await renderer(hosting);
    const places: [string, string[]][] = [
      ["default", []],
      ["certs", []],
      ["kube-system", ["a"]],
      ["ops", ["ops"]],
      ["ops", ["z", "certs", "ops", "z"]],
      ["certs", ["a"]],
      ["123", ["true", "null"]],
    ];
    for (const [at, [namespace, scope]] of places.entries()) {
      const certificates = at % 2 ? "cert-manager" : "operator";
      expect(await render(namespace, { watchNamespaces: scope, certificates })).toEqual(
        expected(hosting, { namespace, scope, certificates }),
      );
    }
  });

  test("so does one with no CRD, which controls and guards built-in kinds", async () => {
    const guard = operatorOf({
      name: "guard",
      controllers: [controller(Namespace, { owns: [ConfigMap], reconcile() {} })],
      webhooks: [Namespace, ClusterRole, Secret].map((kind) => validation(kind, { validate() {} })),
    });
    const { render } = await renderer(guard);
    const places: [string, string[]][] = [
      ["ops", []],
      ["ops", ["a"]],
      ["ops", ["default", "ops"]],
      ["default", ["a"]],
    ];
    for (const [namespace, scope] of places) {
      expect(await render(namespace, { watchNamespaces: scope })).toEqual(
        expected(guard, { namespace, scope }),
      );
    }
  });

  test("the values that stand for flags do what the flags do", async () => {
    const { render } = await renderer(hosting, { env: { GONE: "1" } });
    const rendered = await render("ops", {
      image: { repository: "example.com/hosting", tag: "2" },
      replicas: 5,
      sharded: true,
      env: { GONE: null, COUNT: 20_000_000, ON: true },
      envFrom: [{ secretRef: { name: "credentials" } }],
      imagePullSecrets: [{ name: "registry" }],
      serviceMonitor: { enabled: true },
      networkPolicy: { enabled: true },
      crds: { install: false },
    });
    expect(rendered).toEqual(
      expected(hosting, {
        only: ["rbac", "deployment", "webhooks", "network"],
        namespace: "ops",
        image: "example.com/hosting:2",
        replicas: 5,
        sharded: true,
        env: { COUNT: "20000000", ON: "true" },
        envSecrets: ["credentials"],
        pullSecrets: ["registry"],
        serviceMonitor: true,
        networkPolicy: true,
      }),
    );
  });

  test("each other value reaches its field", async () => {
    const { render } = await renderer(notes, { serviceMonitor: true, networkPolicy: true });
    const pod = {
      nodeSelector: { disk: "ssd" },
      tolerations: [{ operator: "Exists" }],
      affinity: { podAntiAffinity: {} },
      topologySpreadConstraints: [{ topologyKey: "zone" }],
      priorityClassName: "123",
    };
    const objects = await render("ops", {
      ...pod,
      image: { pullPolicy: "Never" },
      extraEnv: [{ name: "MORE", value: "1" }],
      extraArgs: ["--log-level=debug"],
      resources: { limits: { memory: "1Gi" } },
      extraVolumes: [{ name: "more" }],
      extraVolumeMounts: [{ name: "more" }],
      podSecurityContext: { runAsUser: null, runAsGroup: null },
      podLabels: { team: "yes" },
      podAnnotations: { note: "{{ .Release.Name }}" },
      serviceAccount: { annotations: { role: "arn" } },
      serviceMonitor: { labels: { release: "prometheus" }, interval: "5s" },
      networkPolicy: { metricsFrom: [{ podSelector: {} }] },
    });
    const { metadata, spec } = ofKind(objects, "Deployment").spec.template;
    expect(metadata).toMatchObject({
      labels: { team: "yes", "app.kubernetes.io/name": "notes" },
      annotations: { note: "{{ .Release.Name }}" },
    });
    expect(spec).toMatchObject({ ...pod, volumes: [{ name: "tmp" }, { name: "more" }] });
    expect(Object.keys(spec.securityContext)).toEqual(["runAsNonRoot", "seccompProfile"]);
    expect(spec.containers[0]).toMatchObject({
      imagePullPolicy: "Never",
      args: expect.arrayContaining(["--leader-elect", "--log-level=debug"]),
      env: [{ name: "SETPOINT_IMAGE" }, { name: "MORE", value: "1" }],
      resources: { requests: { cpu: "50m" }, limits: { memory: "1Gi" } },
      volumeMounts: [{ name: "tmp" }, { name: "more" }],
    });
    expect(ofKind(objects, "ServiceAccount").metadata.annotations).toEqual({ role: "arn" });
    expect(ofKind(objects, "ServiceMonitor")).toMatchObject({
      metadata: { labels: { release: "prometheus" } },
      spec: { endpoints: [{ interval: "5s" }] },
    });
    expect(ofKind(objects, "NetworkPolicy").spec.ingress[0].from).toEqual([{ podSelector: {} }]);
  });

  test("the author's text stays text", async () => {
    const description = TEXTS.slice(0, 7).join(" ");
    const env = { ...ENV, CONTROLS: "\u0085\u007f" };
    const { helm, chart, render } = await renderer(notes, { env }, { ...release, description } as never);
    await outputOf(helm(["lint", "--strict", chart]));
    expect(await render("ops")).toEqual(expected(notes, { namespace: "ops", env }));
    const [shown] = readYaml(await outputOf(helm(["show", "chart", chart])), "the chart");
    // Helm makes one line of it.
    expect(shown).toMatchObject({ description: description.replace(/\s/g, " "), version: "1.2.0" });
  });

  test("a wrong value is refused by its name", async () => {
    const { run } = await renderer(notes);
    const wrong = {
      replicaCount: 3,
      replicas: -1,
      image: { tag: '1"\n' },
      watchNamespaces: ["a,b"],
      certificates: "olm",
      podLabels: { "app.kubernetes.io/name": "other" },
      env: { SETPOINT_IMAGE: "other" },
    };
    for (const [name, value] of Object.entries(wrong)) {
      const { code, stdout, stderr } = await run("ops", { [name]: value });
      expect([code, stdout]).toEqual([1, ""]);
      expect(stderr).toMatch(new RegExp(`schema[^]*(${name}|${Object.keys(value)[0] ?? name}')`));
    }
  });
});
