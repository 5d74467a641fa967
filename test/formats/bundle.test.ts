import { expect, test } from "vitest";
import { parseRunFlags } from "../../src/cli/run-flags/index.ts";
import { controller, kind, mutation, operator, optional, validation } from "../../src/index.ts";
import { ConfigMap, Pod } from "../../src/kinds/index.ts";
import { bundleOf, bundleWarnings } from "../../src/packaging/formats/bundle/bundle.ts";
import { readObjects, readYaml } from "../../src/wire/yaml.ts";
import { ENV, hostingIn, notesIn, TEXTS } from "./fixtures/operators.ts";
import { ofKind } from "./fixtures/tools.ts";

const { notes } = notesIn("example.com");
const hosting = hostingIn("example.com", { failurePolicy: "Ignore" });
const Subscription = kind({
  apiVersion: "operators.coreos.com/v1alpha1",
  kind: "Subscription",
  plural: "subscriptions",
  namespaced: true,
});

function bundle(of, options = {}, release = {}) {
  const files = bundleOf(of, options, { version: "1.2.0", channels: ["stable"], samples: [], ...release });
  const objects = Object.entries(files)
    .filter(([path]) => path.startsWith("manifests/"))
    .flatMap(([path, text]) => readObjects(text, path));
  return { files, objects, csv: ofKind(objects, "ClusterServiceVersion") };
}
const containerOf = (csv) => csv.spec.install.spec.deployments[0].spec.template.spec.containers[0];
const modesOf = (of) =>
  bundle(of).csv.spec.installModes.flatMap(({ type, supported }) => (supported ? [type] : []));

test("a bundle holds one CSV, its CRDs, and only kinds that OLM takes, in no namespace", () => {
  const options = { serviceMonitor: true, networkPolicy: true };
  const { files, objects } = bundle(hosting, options, { channels: ["fast", "stable"] });
  expect(
    objects
      .map((each) => each.kind)
      .sort((a, b) => a.localeCompare(b))
      .join(),
  ).toBe(
    "ClusterServiceVersion,CustomResourceDefinition,NetworkPolicy,PodDisruptionBudget,Role,RoleBinding,Service,ServiceMonitor",
  );
  expect(objects.filter(({ metadata }) => metadata.namespace)).toEqual([]);
  const [{ annotations }] = readYaml(files["metadata/annotations.yaml"]!, "annotations");
  expect(annotations).toEqual({
    "operators.operatorframework.io.bundle.mediatype.v1": "registry+v1",
    "operators.operatorframework.io.bundle.manifests.v1": "manifests/",
    "operators.operatorframework.io.bundle.metadata.v1": "metadata/",
    "operators.operatorframework.io.bundle.package.v1": "hosting",
    "operators.operatorframework.io.bundle.channels.v1": "fast,stable",
    "operators.operatorframework.io.bundle.channel.default.v1": "fast",
  });
  for (const pair of Object.entries(annotations))
    expect(files["bundle.Dockerfile"]).toContain(`LABEL ${pair.join("=")}\n`);
});

test("the CSV has its place in the graph, its images, and the samples of its own kinds", () => {
  const note = { apiVersion: "example.com/v1", kind: "Note", metadata: { name: "a" }, spec: { text0: "{{" } };
  const samples = [
    { ...note, metadata: { name: "a", namespace: "b" } },
    { apiVersion: "v1", kind: "Secret" },
  ];
  const options = { image: "r.test/notes:1", env: { RELATED_IMAGE_WEB: "r.test/web:2" } };
  const { metadata, spec } = bundle(notes, options, { replaces: "v1.1.0", skipRange: "<1.2.0", samples }).csv;
  expect([metadata.name, spec.version, spec.replaces]).toEqual(["notes.v1.2.0", "1.2.0", "notes.v1.1.0"]);
  expect(metadata.annotations["olm.skipRange"]).toBe("<1.2.0");
  expect(JSON.parse(metadata.annotations["alm-examples"])).toEqual([note]);
  expect(spec.relatedImages.map(({ image }) => image)).toEqual(["r.test/notes:1", "r.test/web:2"]);
});

test("the author's text stays text", () => {
  const description = TEXTS.join("");
  const { csv } = bundle(notes, { env: ENV }, { description });
  expect(csv.spec.description).toBe(description);
  const variables = containerOf(csv).env.map(({ name, value }) => [name, value?.replaceAll("$$", "$")]);
  expect(Object.fromEntries(variables)).toMatchObject(ENV);
});

test.each([
  ["", undefined],
  ["a,b", ["a", "b"]],
])("the operator watches the OperatorGroup's targets, %j", (targets, namespaces) => {
  const { args, env } = containerOf(bundle(hosting).csv);
  const { name, valueFrom } = env.at(-1);
  expect(valueFrom.fieldRef.fieldPath).toBe("metadata.annotations['olm.targetNamespaces']");
  const settings = parseRunFlags(args.map((arg) => arg.replace(`$(${name})`, targets)));
  expect([settings.namespaces, settings.webhooks?.service]).toEqual([namespaces, undefined]);
});

test("it owns each served version, and requires others' CRDs unless they are optional", () => {
  const other = (name) =>
    kind({ apiVersion: "other.test/v1", kind: name, plural: `${name.toLowerCase()}s`, namespaced: true });
  const reads = [other("Issuer"), optional(other("Monitor")), Pod];
  const user = operator({ name: "user", controllers: [controller(ConfigMap, { reads, reconcile() {} })] });
  expect(bundle(user).csv.spec.customresourcedefinitions).toEqual({
    required: [expect.objectContaining({ name: "issuers.other.test", version: "v1", kind: "Issuer" })],
  });
  const { owned, required } = bundle(hosting).csv.spec.customresourcedefinitions;
  expect([owned.map(({ version }) => version).sort(), required]).toEqual([["v1", "v2"], undefined]);
});

test("OLM is asked for the webhooks, and so the operator gets no right to register them", () => {
  const { csv, objects } = bundle(hosting);
  const served = { deploymentName: "hosting", targetPort: containerOf(csv).ports.at(-1).containerPort };
  expect(csv.spec.webhookdefinitions).toMatchObject([
    { ...served, type: "MutatingAdmissionWebhook", webhookPath: "/mutate/pod", failurePolicy: "Ignore" },
    { ...served, type: "ValidatingAdmissionWebhook", webhookPath: "/validate/site" },
    { ...served, type: "ConversionWebhook", webhookPath: "/convert", conversionCRDs: ["sites.example.com"] },
  ]);
  const { service } = ofKind(objects, "CustomResourceDefinition").spec.conversion.webhook.clientConfig;
  expect(service.name).toBe("hosting-service");
  expect(JSON.stringify(csv.spec.install)).not.toMatch(/webhookconfigurations|leases/);
  expect(bundleWarnings(hosting)).toEqual([expect.stringContaining("cannot grant rights in certs alone")]);
});

test("the install modes are those in which the operator can work, and come back", () => {
  const guard = operator({ name: "guard", webhooks: [mutation(Pod, { mutate() {} })] });
  expect(modesOf(notes)).toEqual(["OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"]);
  expect(modesOf(hosting)).toEqual(["AllNamespaces"]);
  expect(modesOf(guard)).toEqual(["SingleNamespace", "MultiNamespace"]);
  expect(bundleWarnings(guard)).toEqual([expect.stringContaining('from the webhook "pod"')]);
});

test.each([
  [hostingIn("example.com"), "would keep a dead operator from coming back"],
  [
    hostingIn("example.com", { failurePolicy: "Ignore", namespaceSelector: { a: "b" } }),
    "would drop the namespaceSelector",
  ],
  [operator({ name: "a", webhooks: [validation(Subscription, { validate() {} })] }), "allows no webhook"],
  [
    operator({ name: "a".repeat(56), webhooks: [validation(Pod, { validate() {} })] }),
    "at most 55 characters",
  ],
])("what OLM cannot install safely is refused (%#)", (of, message) => {
  expect(() => bundle(of)).toThrow(message);
});
