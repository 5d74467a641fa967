import fc from "fast-check";
import { expect, test } from "vitest";
import { Log } from "./log.ts";
import { Redactor } from "./redactor.ts";

function hiding(...values) {
  const redactor = new Redactor(["my-name"]);
  redactor.hideSecret({ stringData: { ...values } });
  return redactor;
}

test("no form of a value survives, wherever it stands", () => {
  const value = fc
    .string({ minLength: 8, unit: "grapheme" })
    .filter((text) => text.trim() === text && !"[redacted]".includes(text));
  const property = fc.property(value, fc.string(), fc.string(), (secret, before, after) => {
    for (const form of [
      secret,
      Buffer.from(secret).toString("base64"),
      encodeURIComponent(secret),
      JSON.stringify(secret).slice(1, -1),
    ]) {
      expect(hiding(secret).text(before + form + after)).not.toContain(form);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("overlapping values leave no fragment, and a trailing newline does not shield one", () => {
  expect(hiding("aaaabbbb", "bbbbcccc\n").text("<aaaabbbbcccc> bbbbcccc")).toBe("<[redacted]> [redacted]");
});

test("short values are hidden only as words, and tiny or public ones not at all", () => {
  expect(hiding("read", "app", "my-name").text("read already, app my-name")).toBe(
    "[redacted] already, app my-name",
  );
});

test("a revealed text stays whole though it holds a value, which is still hidden elsewhere", () => {
  const redactor = hiding("shop");
  redactor.reveal("Service/shop");
  expect(redactor.json(["Service/shop", "user shop"])).toEqual(["Service/shop", "user [redacted]"]);
});

test("a log takes anything, cleans all its text, and keeps its own fields", () => {
  const entries = [];
  const log = new Log((entry) => entries.push(entry), "info").child({ name: "a" }, (text) =>
    hiding("hunter22").text(text),
  );
  const circular = {
    url: new URL("postgres://u:hunter22@db"),
    bytes: Buffer.from("hunter22"),
    map: new Map([["k", "hunter22"]]),
  };
  circular.self = circular;
  log.debug("below the level");
  log.info("hunter22", { level: "forged", name: "forged", circular });
  expect(entries).toMatchObject([
    {
      level: "info",
      name: "a",
      message: "[redacted]",
      circular: {
        url: "postgres://u:[redacted]@db",
        bytes: "[8 bytes]",
        map: [["k", "[redacted]"]],
        self: "[circular]",
      },
    },
  ]);
});
