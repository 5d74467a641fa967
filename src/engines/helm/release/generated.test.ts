import fc from "fast-check";
import { expect, test } from "vitest";
import { credentialsDiffer, Generated, secretValuesOf } from "./generated.ts";
import { objectsOf } from "./record.ts";

const secret = (stringData: object) => ({
  apiVersion: "v1",
  kind: "Secret",
  metadata: { name: "s" },
  stringData,
});
const generatedOf = (stored: object, first: object, second: object, renewsHashes = false) => {
  const valuesOf = (data: object) => secretValuesOf([secret(data)], "n");
  return new Generated({
    stored: valuesOf(stored),
    first: valuesOf(first),
    second: valuesOf(second),
    renewsHashes,
  });
};
const kept = (stored: object, first: object, second: object, renewsHashes = false) =>
  generatedOf(stored, first, second, renewsHashes).inBody(secret(first), "n/s").stringData;

test("a drawn password stays wherever it is written, and the text around it follows the inputs", () => {
  const password = fc.stringMatching(/^[A-Za-z0-9]{12}$/);
  const rendered = (drawn: string, host: string) => ({
    password: drawn,
    url: `db://app:${drawn}@${host}/`,
    file: `host = ${host}\npassword = ${drawn}\n`,
    host,
  });
  fc.assert(
    fc.property(fc.uniqueArray(password, { minLength: 3, maxLength: 3 }), ([old, one, two]) => {
      expect(kept(rendered(old, "a"), rendered(one, "b"), rendered(two, "b"))).toEqual(rendered(old, "b"));
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  ["a password that the user sets", "drawn-before", "chosen", "chosen", "chosen"],
  ["a password that the user stops setting", "chosen", "aaaaaaaa", "bbbbbbbb", "chosen"],
  ["a short one", "123", "456", "789", "123"],
  [
    "one that is only in a file",
    "a: 1\nkey: old1old1\n",
    "a: 2\nkey: aaaaaaaa\n",
    "a: 2\nkey: bbbbbbbb\n",
    "a: 2\nkey: old1old1\n",
  ],
  [
    "one that is only in a URL",
    "db://u:old1old1@a/",
    "db://u:aaaaaaaa@b/",
    "db://u:cccccccc@b/",
    "db://u:old1old1@b/",
  ],
  [
    "a certificate",
    "-----BEGIN CERTIFICATE\nold",
    "-----BEGIN CERTIFICATE\none",
    "-----BEGIN CERTIFICATE\ntwo",
    "-----BEGIN CERTIFICATE\none",
  ],
  [
    "a key with no certificate",
    "-----BEGIN KEY\nold",
    "-----BEGIN KEY\none",
    "-----BEGIN KEY\ntwo",
    "-----BEGIN KEY\nold",
  ],
])("%s", (_, stored, first, second, result) => {
  expect(kept({ k: stored }, { k: first }, { k: second })).toEqual({ k: result });
});

test("a salted hash is renewed only when a credential changes", () => {
  const [old, one, two] = ["old", "one", "two"].map((salt) => ({ k: `u:$2a$10$${salt.repeat(9)}` }));
  expect(kept(old, one, two)).toEqual(old);
  expect(kept(old, one, two, true)).toEqual(one);
  expect(credentialsDiffer({ auth: { list: ["a"] } }, { auth: { list: ["b"] } })).toBe(true);
  expect(credentialsDiffer({ size: 1, password: "a" }, { size: 2, password: "a" })).toBe(false);
});

test("the record holds the kept password in other objects, hooks and notes too", () => {
  const generated = generatedOf({ k: "old1old1" }, { k: "aaaaaaaa" }, { k: "bbbbbbbb" });
  const manifest = `---\n# Source: a\n${JSON.stringify(secret({ k: "aaaaaaaa" }))}\n---\napiVersion: v1\nkind: Pod\nspec: { arg: -paaaaaaaa }\n`;
  const release = generated.inRelease({
    name: "r",
    namespace: "n",
    info: { notes: "Use aaaaaaaa" },
    manifest,
    hooks: [{ manifest }],
  });
  expect(JSON.stringify(release)).not.toContain("aaaaaaaa");
  expect(objectsOf(release)).toMatchObject([
    { stringData: { k: "old1old1" } },
    { spec: { arg: "-pold1old1" } },
  ]);
});
