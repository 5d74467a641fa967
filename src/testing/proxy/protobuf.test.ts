import fc from "fast-check";
import { expect, test } from "vitest";
import { protobufName } from "./protobuf.ts";

function field(number, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const length = body.length < 128 ? [body.length] : [(body.length % 128) + 128, body.length >> 7];
  return Buffer.concat([Buffer.from([number * 8 + 2, ...length]), body]);
}

const configMap = (...metadata) =>
  Buffer.concat([
    Buffer.from("k8s\0"),
    field(1, field(1, "v1"), field(2, "ConfigMap")),
    field(2, field(1, ...metadata), field(2, "x".repeat(300))),
  ]);

test("the name is read from a Go client's body, and a generated one has none", () => {
  expect(protobufName(configMap([7 * 8, 200, 1], field(1, "web"), field(3, "shop")))).toBe("web");
  expect(protobufName(configMap(field(1, ""), field(2, "web-")))).toBeUndefined();
  expect(protobufName(Buffer.from('{"metadata":{"name":"web"}}'))).toBeUndefined();
});

test("a body that is cut short has no name, and damage never throws", () => {
  const whole = configMap(field(1, "web"));
  for (let end = 0; end < whole.length; end++) expect(protobufName(whole.subarray(0, end))).toBeUndefined();
  fc.assert(
    fc.property(fc.nat(40), fc.uint8Array({ maxLength: 20 }), (at, noise) => {
      const damaged = Buffer.concat([whole.subarray(0, at), noise, whole.subarray(at + 1)]);
      expect(["string", "undefined"]).toContain(typeof protobufName(damaged));
    }),
    { seed: 1, numRuns: 300 },
  );
});
