import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { object, text } from "../fixtures/arbitrary.ts";
import { auth, authority, SOURCES, tls } from "../fixtures/identities.ts";
import { onEndpoint, TRUSTED, verdictOn } from "../fixtures/translate.ts";
import { serialise } from "./serialise.ts";
import { sourcesNeeded } from "./translate.ts";

const sources = SOURCES;
const jobOf = (verdict) => verdict.fragment.scrapeConfigs[0];
const relabel = (relabeling) => ({ relabelings: [relabeling] });
const oauth2 = {
  clientId: { secret: auth("user") },
  clientSecret: auth("token"),
  tokenUrl: "https://id.test/token",
};
const pair = (key) => ({ tlsConfig: { cert: { secret: tls("cert") }, keySecret: tls(key) } });

test.each([
  [relabel({ action: "keep", regex: "(?=a)" }), "InvalidRegex", "relabelings[0].regex"],
  [relabel({ action: "keep", regex: "a)|(b" }), "InvalidRegex", "regex"],
  [relabel({ action: "keep", regex: "\\Qa" }), "InvalidRegex", "regex"],
  [relabel({ action: "keep", regex: "(abc{1000})".repeat(101) }), "TooLarge", "regex"],
  [relabel({ action: "constructor" }), "InvalidRelabeling", 'action is "constructor"'],
  [relabel({ action: "hashmod", targetLabel: "a" }), "InvalidRelabeling", "modulus is needed"],
  [relabel({ action: "labeldrop", targetLabel: "a" }), "InvalidRelabeling", "targetLabel cannot"],
  [{ metricRelabelings: [{ targetLabel: "a-b" }] }, "InvalidRelabeling", "metricRelabelings[0].targetLabel"],
  [{ interval: "1.5s" }, "InvalidField", "interval"],
  [{ scrapeTimeout: "31s" }, "InvalidField", "longer than the interval of 30s"],
  [{ port: "a|b" }, "InvalidField", "port"],
  [{ path: 1 }, "InvalidField", "spec.endpoints[0].path"],
  [{ intervall: "1s" }, "UnsupportedField", "spec.endpoints[0].intervall"],
  [{ bearerTokenFile: "/token" }, "NotAllowed", "authorization.credentials"],
  [{ tlsConfig: { caFile: "/ca" } }, "NotAllowed", "tlsConfig.caFile"],
  [{ oauth2: { ...oauth2, tlsConfig: { keyFile: "/key" } } }, "NotAllowed", "oauth2.tlsConfig.keyFile"],
  [{ bearerTokenSecret: { ...auth("token"), namespace: "other" } }, "UnsupportedField", "namespace"],
  [{ bearerTokenSecret: { name: "absent", key: "a" } }, "SecretMissing", "not in namespace shop"],
  [{ bearerTokenSecret: auth("toString") }, "SecretMissing", "lacks"],
  [{ bearerTokenSecret: auth("binary") }, "InvalidField", "UTF-8"],
  [{ bearerTokenSecret: auth("token"), basicAuth: { username: auth("user") } }, "InvalidField", "keep one"],
  [{ tlsConfig: { ca: { configMap: { name: "absent", key: "a" } } } }, "ConfigMapMissing", "absent"],
  [{ tlsConfig: { ca: { secret: tls("key") } } }, "InvalidCertificate", "no certificate"],
  [pair("cert"), "InvalidCertificate", "private key"],
  [pair("other"), "InvalidCertificate", "not the key of the certificate"],
  [{ tlsConfig: { keySecret: tls("key") } }, "InvalidField", "both"],
])("%j is refused, in a trusted namespace too", (endpoint, reason, words) => {
  const { fragment, problem } = onEndpoint(endpoint, { ...TRUSTED, sources });
  expect(fragment).toBeUndefined();
  expect(problem).toEqual({ refused: true, reason, message: expect.stringContaining(words) });
});

test.each([
  [{ selector: { matchLabels: { app: ".*" } } }, "InvalidField"],
  [{ selector: { matchExpressions: [{ key: "a", operator: "In" }] } }, "InvalidField"],
  [{ targetLabels: ["__address__"] }, "InvalidField"],
  [{ scrapeClass: "a" }, "UnsupportedField"],
  [{ endpoints: Array(101).fill({}) }, "TooLarge"],
  [{ endpoints: Array(100).fill({}), targetLabels: Array(1000).fill("app") }, "TooLarge"],
])("spec %# is refused", (spec, reason) => {
  expect(onEndpoint({}, TRUSTED, spec).problem).toMatchObject({ refused: true, reason });
});

test("the empty values that charts and Go clients write ask for nothing", () => {
  const empty = {
    interval: "",
    scheme: "",
    bearerTokenFile: "",
    bearerTokenSecret: { key: "" },
    basicAuth: {},
    tlsConfig: { ca: {}, cert: {}, caFile: "" },
    relabelings: [],
    novelty: null,
  };
  expect(onEndpoint(empty, {}, { namespaceSelector: {}, jobLabel: "" })).toEqual(onEndpoint({}));
});

test("credentials are inline, and certificates are files named by their content", () => {
  const endpoint = {
    basicAuth: { username: auth("user"), password: auth("password") },
    tlsConfig: { ca: { configMap: { name: "ca", key: "ca" } } },
  };
  const verdict = onEndpoint(endpoint, { sources });
  expect(jobOf(verdict).basic_auth).toEqual({ username: "ada", password: "p: #$1\n" });
  expect(verdict.fragment.files[jobOf(verdict).tls_config.ca_file.split("/").at(-1)].trim()).toBe(
    authority.cert.trim(),
  );
  expect(sourcesNeeded({ kind: "ServiceMonitor", spec: { selector: {}, endpoints: [endpoint] } })).toEqual([
    "Secret/auth",
    "ConfigMap/ca",
  ]);
  expect(jobOf(onEndpoint({ bearerTokenSecret: auth("token") }, { sources })).authorization).toEqual({
    type: "Bearer",
    credentials: "t0ken",
  });
});

test("a setting that the server's version lacks is reported", () => {
  const on = (version) =>
    onEndpoint({}, { version }, { keepDroppedTargets: 5, scrapeClassicHistograms: true });
  expect(on("2.42.0").problem).toMatchObject({
    refused: false,
    message: expect.stringContaining("needs Prometheus 2.47"),
  });
  expect(jobOf(on("2.53.3"))).toMatchObject({ keep_dropped_targets: 5, scrape_classic_histograms: true });
  expect(jobOf(on("3.5.0")).always_scrape_classic_histograms).toBe(true);
  const proxied = onEndpoint({ proxyUrl: "http://proxy", noProxy: "a" }, { ...TRUSTED, version: "2.42.0" });
  expect(proxied.problem).toMatchObject({ refused: true, reason: "UnsupportedField" });
});

describe("a tenant", () => {
  test.each([
    [relabel({ targetLabel: "__address__", replacement: "elsewhere" })],
    [relabel({ action: "lowercase", targetLabel: "__address__" })],
    [relabel({ targetLabel: "${1}" })],
    [relabel({ targetLabel: "__add$1" })],
    [relabel({ targetLabel: "__scrape_interval__", replacement: "1ms" })],
    [{ proxyUrl: "http://proxy" }],
    [{ oauth2 }],
    [{}, { namespaceSelector: { matchNames: ["other"] } }],
  ])("may not have %j %j until it is trusted", (endpoint, spec = {}) => {
    for (const home of ["shop", "monitoring"])
      expect(onEndpoint(endpoint, { sources, home }, spec).problem.reason).toBe("NotAllowed");
    expect(
      onEndpoint(endpoint, { sources, tenancy: { trustedNamespaces: ["shop"] } }, spec).problem,
    ).toBeUndefined();
  });

  test("may set paths, parameters and a listed token URL", () => {
    const relabelings = ["__metrics_path__", "__param_$1", "__tmp_a", "x_$1"].map((targetLabel) => ({
      targetLabel,
    }));
    expect(
      onEndpoint({ relabelings, oauth2 }, { sources, tenancy: { tokenUrls: [oauth2.tokenUrl] } }).problem,
    ).toBeUndefined();
  });

  test("is held to its namespace and the limits, and told so", () => {
    const endpoint = {
      honorLabels: true,
      followRedirects: true,
      interval: "1s",
      metricRelabelings: [{ targetLabel: "namespace", replacement: "other" }],
    };
    const tenancy = {
      limits: {
        sampleLimit: 100,
        labelLimit: 30,
        targetLimit: 9,
        minIntervalSeconds: 10,
        bodySizeLimit: "1MB",
      },
    };
    const verdict = onEndpoint(
      endpoint,
      { tenancy },
      { namespaceSelector: { any: true }, sampleLimit: 101, targetLimit: 2 },
    );
    const job = jobOf(verdict);
    expect(job).toMatchObject({
      follow_redirects: false,
      scrape_interval: "10s",
      sample_limit: 100,
      label_limit: 30,
      target_limit: 2,
      body_size_limit: "1048576B",
    });
    expect(job.honor_labels).toBeUndefined();
    expect(job.kubernetes_sd_configs).toEqual([{ role: "endpoints", namespaces: { names: ["shop"] } }]);
    expect(job.metric_relabel_configs.at(-1)).toEqual({ target_label: "namespace", replacement: "shop" });
    expect(verdict.problem).toEqual({
      refused: false,
      reason: "Adjusted",
      message: expect.stringMatching(/narrowed.*lowered.*raised.*2 more/),
    });
  });

  test("keeps its labels in the Prometheus's own namespace, or if that does not enforce them", () => {
    for (const options of [{ home: "shop" }, { tenancy: { enforceNamespaceLabel: false } }])
      expect(jobOf(onEndpoint({ honorLabels: true }, options)).honor_labels).toBe(true);
  });
});

test("any JSON gets a verdict", () => {
  const kind = fc.constantFrom("ServiceMonitor", "PodMonitor", "PrometheusRule");
  const damaged = fc
    .tuple(object, fc.nat(), fc.jsonValue({ maxDepth: 2 }))
    .map(([[kind, spec], pick, junk]) => {
      const copy = structuredClone(spec);
      const places = (value) =>
        value && typeof value === "object"
          ? Object.keys(value).flatMap((key) => [[value, key], ...places(value[key])])
          : [];
      const [parent, key] = places(copy)[pick % places(copy).length];
      parent[key] = junk;
      return [kind, copy];
    });
  fc.assert(
    fc.property(fc.oneof(fc.tuple(kind, fc.jsonValue()), damaged), ([kind, spec]) => {
      const { fragment, problem } = verdictOn(kind, spec, { sources });
      expect(fragment === undefined).toBe(problem?.refused === true);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test("the order of a selector's labels changes nothing", () => {
  const on = (matchLabels) => JSON.stringify(onEndpoint({}, {}, { selector: { matchLabels } }));
  expect(on({ a: "1", b: "2" })).toBe(on({ b: "2", a: "1" }));
});

test("any text is read back from YAML as it was", () => {
  fc.assert(
    fc.property(text, text, (key, value) => {
      expect(parse(serialise({ [key]: [value] }), { merge: false })).toEqual({
        [key.toWellFormed()]: [value.toWellFormed()],
      });
    }),
    { seed: 1 },
  );
});
