import { expect, test } from "vitest";
import { product } from "../../../test/lifecycle/fixtures/bundles.ts";
import { targetsOf } from "./modes.ts";
import { renderBundle } from "./render.ts";

const shop = product();
const objectOf = (rendered, kind: string) => rendered.find(({ object }) => object.kind === kind).object;

test.each([
  [[], ["ClusterRole"], ""],
  [["home"], ["home"], "home"],
  [["a"], ["home", "a"], "a"],
  [["b", "home", "a", "a"], ["home", "a", "b"], "a,b,home"],
])("watching %j, permissions hold in %j", (targets, places, annotation) => {
  const rendered = renderBundle(shop.bundle("1.0.0", { webhooks: ["validate"] }), {
    namespace: "home",
    targets,
  });
  const roles = rendered
    .filter(({ origin, object }) => /^p/.test(origin) && /Role$/.test(object.kind))
    .map(({ object }) => object);
  expect(roles.map(({ kind, metadata }) => metadata?.namespace ?? kind)).toEqual(places);
  expect(JSON.stringify(roles[0].rules).includes('"namespaces"')).toBe(targets.length === 0);
  expect(objectOf(rendered, "Deployment").spec.template.metadata.annotations["olm.targetNamespaces"]).toBe(
    annotation,
  );
  const [{ namespaceSelector }] = objectOf(rendered, "ValidatingWebhookConfiguration").webhooks;
  expect(namespaceSelector?.matchExpressions[0].values.join() ?? "").toBe(annotation);
});

test.each([
  [["OwnNamespace"], [], "AllNamespaces"],
  [["SingleNamespace"], undefined, "OwnNamespace"],
  [["OwnNamespace", "MultiNamespace"], ["a"], "SingleNamespace"],
  [["SingleNamespace"], ["a", "b"], "MultiNamespace"],
  [["MultiNamespace"], ["a", "home"], "OwnNamespace"],
])("with %j, watching %j needs %s", (modes, targets, lacking) => {
  const bundle = shop.bundle("1.0.0", {
    edit: (spec) => (spec.installModes = modes.map((type) => ({ type, supported: true }))),
  });
  expect(() => targetsOf(bundle, "home", targets)).toThrow(`(${lacking}): have it watch`);
});

test("our certificate takes the place of the one that the bundle mounts", () => {
  const edit = (spec) => {
    const pod = spec.install.spec.deployments[0].spec.template.spec;
    pod.volumes = [
      { name: "theirs", secret: { secretName: "from-cert-manager" } },
      { name: "tmp", emptyDir: {} },
    ];
    pod.containers[0].volumeMounts = [
      { name: "theirs", mountPath: "/tmp/k8s-webhook-server/serving-certs/" },
      { name: "tmp", mountPath: "/tmp" },
    ];
  };
  const rendered = renderBundle(shop.bundle("1.0.0", { webhooks: ["convert"], edit }), { namespace: "home" });
  const pod = objectOf(rendered, "Deployment").spec.template.spec;
  for (const list of [pod.volumes, pod.containers[0].volumeMounts])
    expect(list.map(({ name }) => name)).toEqual(["tmp", "apiservice-cert", "webhook-cert"]);
  expect(objectOf(rendered, "Service").spec.ports).toEqual([{ name: "443", port: 443, targetPort: 9443 }]);
  expect(objectOf(rendered, "CustomResourceDefinition").spec.conversion.webhook.clientConfig).toEqual({
    service: { name: `${shop.name}-service`, namespace: "home", port: 443, path: "/convert" },
  });
});
