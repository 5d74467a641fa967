import { expect, test } from "vitest";
import { sites } from "../../test/versions/fixtures/sites.ts";
import { parseRunFlags } from "../cli/run-flags/index.ts";
import { controller, mutation, operator, validation } from "../index.ts";
import { ConfigMap, Pod } from "../kinds/index.ts";
import { manifestsOf } from "./manifests.ts";

const { v1, v2 } = sites("example.com");
const demo = operator({
  name: "demo",
  webhooks: [validation(v2), mutation(Pod, { reads: [v1], mutate() {} })],
});
const byKind = (objects, kind) => objects.filter((object) => object.kind === kind);
const podOf = (objects) => byKind(objects, "Deployment")[0].spec.template;

test("the configurations and the CRD lead, through the Service, to the flags and the port of the Pods", () => {
  const objects = manifestsOf(demo, { namespace: "ops" });
  const [{ metadata, spec }] = byKind(objects, "Service");
  const [crd] = byKind(objects, "CustomResourceDefinition");
  const callers = [...objects.flatMap(({ webhooks = [] }) => webhooks), crd.spec.conversion.webhook];
  expect(callers.map(({ clientConfig }) => clientConfig)).toEqual(
    ["/mutate/pod", "/validate/site", "/convert"].map((path) => ({
      service: { namespace: "ops", name: metadata.name, path },
    })),
  );
  expect(crd.spec.versions.map(({ name }) => name).sort()).toEqual(["v1", "v2"]);
  const [container] = podOf(objects).spec.containers;
  expect(podOf(objects).metadata.labels).toMatchObject(spec.selector);
  expect(container.ports).toContainEqual({ name: spec.ports[0].targetPort, containerPort: 9443 });
  expect(parseRunFlags(container.args)).toMatchObject({
    replicas: { mode: "leader" },
    webhooks: { service: metadata.name },
  });
});

test("a scoped install has no cluster rule but for its own configurations and CRDs, by name", () => {
  const [{ rules }] = byKind(manifestsOf(demo, { namespace: "ops", scope: ["a"] }), "ClusterRole");
  expect(
    rules
      .map(({ resourceNames }) => resourceNames)
      .flat()
      .sort(),
  ).toEqual(["demo.ops", "sites.example.com"]);
  expect(rules.flatMap(({ verbs }) => verbs).filter((verb) => /create|delete/.test(verb))).toEqual([]);
});

test("with cert-manager, the certificate is mounted and the operator can write no bundle", () => {
  const objects = manifestsOf(demo, { namespace: "ops", scope: ["a"], certificates: "cert-manager" });
  const certificate = byKind(objects, "Certificate").at(-1);
  const { containers, volumes } = podOf(objects).spec;
  expect(certificate.spec.dnsNames).toEqual(["demo-webhook.ops.svc"]);
  expect(volumes.at(-1).secret.secretName).toBe(certificate.spec.secretName);
  expect(parseRunFlags(containers[0].args).webhooks.certDir).toBe(
    containers[0].volumeMounts.at(-1).mountPath,
  );
  const injected = objects.filter(
    ({ metadata }) =>
      metadata.annotations?.["cert-manager.io/inject-ca-from"] === `ops/${certificate.metadata.name}`,
  );
  expect(injected).toHaveLength(3);
  expect(JSON.stringify(objects.map(({ rules }) => rules))).not.toMatch(/secrets|webhookconfigurations/);
});

test("an operator without webhooks gets none of this", () => {
  const plain = operator({ name: "demo", controllers: [controller(ConfigMap, { reconcile() {} })] });
  expect(JSON.stringify(manifestsOf(plain))).not.toMatch(/webhook/i);
});
