import { createPrivateKey, X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { createAuthority, issueCertificate } from "./certificates.ts";

const authority = await createAuthority({ name: "ca", lifetime: "1h" });

test("a serving certificate is signed by its authority, for its hosts alone", async () => {
  const { cert, key } = await issueCertificate(authority, {
    name: "web",
    hosts: ["a.b.svc", "127.0.0.1", "::1"],
    lifetime: "1h",
  });
  const [issued, issuer] = [new X509Certificate(cert), new X509Certificate(authority.cert)];
  expect([
    issued.checkIssued(issuer),
    issued.verify(issuer.publicKey),
    issued.checkPrivateKey(createPrivateKey(key)),
  ]).toEqual([true, true, true]);
  expect([issued.checkHost("a.b.svc"), issued.checkIP("::1"), issued.checkHost("other")]).toEqual([
    "a.b.svc",
    "::1",
    undefined,
  ]);
  expect([issuer.ca, issued.ca, issued.keyUsage]).toEqual([true, false, ["1.3.6.1.5.5.7.3.1"]]);
});

test("a client certificate holds its name and groups as text", async () => {
  const name = '#x, O=system:masters "é"';
  const { cert } = await issueCertificate(authority, { name, groups: ["a", "b"], lifetime: "1h" });
  const issued = new X509Certificate(cert);
  expect({ ...issued.toLegacyObject().subject }).toEqual({ O: ["a", "b"], CN: name });
  expect(issued.keyUsage).toEqual(["1.3.6.1.5.5.7.3.2"]);
});
