import { expect, test } from "vitest";
import { bundleOf, sourcesNeeded } from "./config.ts";

const secret = (key) => ({ secretKeyRef: { name: "chat", key } });
const sources = new Map([
  ["Secret/chat", { url: Buffer.from("http://chat/hook\n"), ca: Buffer.from("PEM") }],
]);
const withHook = (hook) => ({ receivers: [{ name: "team", webhook_configs: [hook] }] });

test("with no route, alerts go to the first receiver, or to none", () => {
  expect(bundleOf(withHook({}), "shop", sources).config.route).toEqual({ receiver: "team" });
  expect(bundleOf({ receivers: [] }, "shop", sources).config).toMatchObject({
    route: { receiver: "none" },
    receivers: [{ name: "none" }],
  });
});

test("a Secret gives a value, or a file where a path is wanted", () => {
  const spec = withHook({ url: secret("url"), http_config: { tls_config: { ca_file: secret("ca") } } });
  const { config, files } = bundleOf({ ...spec, templates: ["{{ define `a` }}{{ end }}"] }, "shop", sources);
  const [{ url, http_config }] = config.receivers[0].webhook_configs;
  const textAt = (path) => files[path.replace("/etc/alertmanager/live/files/", "")];
  expect(sourcesNeeded(spec)).toEqual(["Secret/chat"]);
  expect([url, textAt(http_config.tls_config.ca_file), textAt(config.templates[0])]).toEqual([
    "http://chat/hook",
    "PEM",
    "{{ define `a` }}{{ end }}",
  ]);
});

test.each([
  [{ url_file: "/token" }, "url_file names a file of the server"],
  [{ http_config: { authorization: { credentials_file: "/token" } } }, "credentials_file names a file"],
  [{ http_config: { http_headers: { details: { files: ["/token"] } } } }, "files[0] names a file"],
  [{ url: secret("absent") }, 'the key "absent"'],
  [{ url: { secretKeyRef: { name: "chat", key: "url", namespace: "other" } } }, "only a name and a key"],
  [JSON.parse(`${'{"a":'.repeat(70)}1${"}".repeat(70)}`), "nested over 64 deep"],
])("receiver %# is refused", (hook, words) => {
  expect(() => bundleOf(withHook(hook), "shop", sources)).toThrow(words);
});

test("a label or a detail may be named like a path", () => {
  const spec = { receivers: [], route: { match: { log_file: "/var/log/a" } } };
  expect(bundleOf(spec, "shop", sources).config.route.match).toEqual({ log_file: "/var/log/a" });
});
