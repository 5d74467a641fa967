import { expect, test } from "vitest";
import { folderWith, write } from "../../src/cli/fixtures/cli.ts";
import { parseRunFlags } from "../../src/cli/run-flags/index.ts";
import { mutation, operator, validation } from "../../src/index.ts";
import { Pod, ValidatingWebhookConfiguration } from "../../src/kinds/index.ts";
import { readMounted } from "../../src/webhooks/certificates/mounted.ts";
import { createAuthority } from "../../src/wire/certificates.ts";

const [validate, mutate] = [() => {}, () => {}];

test.each([
  [() => validation(undefined), "needs a kind first"],
  [() => validation(Pod), "needs a validate function"],
  [() => validation(Pod, { mutate }), 'no option "mutate"'],
  [() => mutation(Pod), "needs a mutate function"],
  [() => mutation(Pod, { mutate, operations: ["delete"] }), "some of create, update."],
  [() => validation(Pod, { validate, operations: [] }), '"operations" must list'],
  [() => validation(Pod, { validate, subresources: ["scale"] }), '"subresources" can list only'],
  [() => validation(Pod, { validate, timeout: 5 }), "whole seconds"],
  [() => validation(Pod, { validate, failurePolicy: "fail" }), '"Fail" or "Ignore"'],
  [() => validation(Pod, { validate, name: "../a" }), "cannot name it"],
  [() => validation(ValidatingWebhookConfiguration, { validate }), "calls no webhook for that kind"],
  [() => operator({ name: "a", webhooks: [validate] }), "must list results of validation()"],
  [() => operator({ name: "a", controllers: [], webhook: [] }), 'no option "webhook"'],
  [() => operator({ name: "a", webhooks: Array(2).fill(mutation(Pod, { mutate })) }), 'named "pod"'],
])("a wrong declaration is refused: %#", (declare, message) => {
  expect(declare).toThrow(message);
});

test.each([
  ["--webhook-url=http://localhost:1", "--webhook-url cannot be"],
  ["--webhook-url=https://localhost/path", "with no path"],
  ["--webhook-address=9443", "is not an address"],
  ["--webhook-address=:70000", "is not an address"],
  ["--webhook-cert-lifetime=1s", 'from "10s"'],
  ["--webhook-cert-lifetime=soon", "not a duration"],
  ["--webhook-cert-dir=", "cannot be empty"],
  ["--webhook-service=a --webhook-cert-dir=b", "exclude each other"],
])("%s is refused", (flags, message) => {
  expect(() => parseRunFlags(flags.split(" "))).toThrow(message);
});

test("a mounted pair is read under OLM's older names, and as Windows saves it", async () => {
  const { cert, key } = await createAuthority({ name: "a", lifetime: "1h" });
  const folder = folderWith({ "apiserver.crt": cert, "apiserver.key": key });
  expect(await readMounted(folder)).toEqual({ cert, key });
  const crlf = (text) => text.replaceAll("\n", "\r\n");
  write(folder, {
    "tls.crt": `\uFEFF${crlf(cert)}`,
    "tls.key": Buffer.from(`\uFEFF${crlf(key)}`, "utf16le"),
  });
  expect(await readMounted(folder)).toEqual({ cert: crlf(cert), key: crlf(key) });
});
