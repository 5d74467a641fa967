import { expect, test } from "vitest";
import { product, READ_SECRETS, type Variant } from "../../../../test/lifecycle/fixtures/bundles.ts";
import { renderBundle } from "../../../packaging/olm/render.ts";
import { gainsOf } from "./gains.ts";

const shop = product();
const render = (version: string, variant: Variant, targets?: string[]) =>
  renderBundle(shop.bundle(version, variant), { namespace: "home", targets });
const gains = (variant: Variant) => gainsOf(render("1.0.0", {}), render("2.0.0", variant), "home");

test("a new version, or a webhook for its own kinds, gains nothing", () => {
  expect(gains({ webhooks: ["validate"] })).toEqual([]);
});

test("watching more namespaces is a gain", () => {
  expect(gainsOf(render("1.0.0", {}, ["home"]), render("1.0.0", {}, []), "home").join()).toContain(
    "in the whole cluster",
  );
});

test("a role that nothing binds is a gain, since its installer must hold it", () => {
  expect(
    gains({ extras: [{ kind: "ClusterRole", metadata: { name: "spare" }, rules: [READ_SECRETS] }] }),
  ).toEqual(["Whoever is bound to ClusterRole spare may get secrets in the whole cluster"]);
});

test("a webhook for other people's kinds is a gain", () => {
  const rules = [{ apiGroups: [""], resources: ["pods"] }];
  const edit = (spec) =>
    Object.assign(spec.webhookdefinitions[0], { type: "MutatingAdmissionWebhook", rules });
  expect(gains({ webhooks: ["validate"], edit })).toEqual([
    "Its webhooks may intercept and rewrite pods in the whole cluster",
  ]);
});
