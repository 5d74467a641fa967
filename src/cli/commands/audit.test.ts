import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { serve, tarOf } from "../../../test/image/fixtures/images.ts";
import { bundleFiles, MANIFESTS } from "../../audit/fixtures/files.ts";
import { programPath } from "../../testing/index.ts";
import { readObjects } from "../../wire/yaml.ts";
import { folderWith, MAIN, noteOperator, setpoint, start } from "../fixtures/cli.ts";

const WAIVERS = "waivers:\n  - rule: secrets-cluster-wide\n    reason: It copies them.\n";

const audit = (cwd, ...args) => setpoint(["audit", ...args], { cwd }).ended;
const placesIn = ({ stdout }) =>
  JSON.parse(stdout).findings.map(({ rule, file, line }) => `${rule} ${file}:${line}`);

test("the table gives the place, the reason and the fix, and --fail-on and waivers set the exit code", async () => {
  const cwd = folderWith({ "all.yaml": MANIFESTS, "audit-waivers.yaml": WAIVERS });
  const [plain, lenient, waived, strict] = await Promise.all([
    audit(cwd, "."),
    audit(cwd, ".", "--fail-on", "never", "--waive", "escalate-pods=None."),
    audit(cwd, ".", "--waivers", "audit-waivers.yaml"),
    audit(cwd, ".", "--waive", "secrets-cluster-wide=a=b", "--fail-on", "medium"),
  ]);
  expect([plain, lenient, waived, strict].map(({ code }) => code)).toEqual([1, 0, 0, 1]);
  expect(plain.stdout).toMatch(
    /^high +secrets-cluster-wide +all\.yaml:8\n +ServiceAccount default\/web can read/m,
  );
  expect(plain.stdout).toMatch(/Why: Secrets hold.*\n +Fix: Confine[^]*Findings: 1 high, 1 medium\.\n$/);
  expect(lenient.stderr).toBe("warning: A waiver of escalate-pods covers no finding.\n");
  expect(waived.stdout).toMatch(/Waived: It copies them\.[^]*Findings: 1 medium, 1 waived\./);
  expect(strict.stdout).toContain("Waived: a=b");
});

test("a name stays text in the table, in JSON and in SARIF", async () => {
  const name = "\u001b[2J\u009b\u202e[x](y){0}\n";
  const cwd = folderWith({
    "a b#.yaml": MANIFESTS.replace(
      "ServiceAccount, name: web",
      `User, name: ${JSON.stringify(name).replace("\u009b", "\\u009b")}`,
    ),
    "w.yaml": WAIVERS,
  });
  const outputs = await Promise.all(
    ["text", "json", "sarif"].map((format) => audit(cwd, "a b#.yaml", "-o", format, "--waivers", "w.yaml")),
  );
  for (const { stdout } of outputs) expect(stdout).not.toMatch(/[^\P{Cc}\n]|\u202e/u);
  expect(JSON.parse(outputs[1].stdout).findings[0].message).toContain(name);
  const { version, runs } = JSON.parse(outputs[2].stdout);
  const [{ tool, results }] = runs;
  expect([version, results.map(({ ruleIndex }) => tool.driver.rules[ruleIndex].id)]).toEqual([
    "2.1.0",
    results.map(({ ruleId }) => ruleId),
  ]);
  expect(results).toMatchObject([
    {
      ruleId: "secrets-cluster-wide",
      level: "error",
      message: { text: expect.stringContaining("\\[x\\](y){{0}}") },
      locations: [
        { physicalLocation: { artifactLocation: { uri: "a%20b%23.yaml" }, region: { startLine: 8 } } },
      ],
      suppressions: [{ kind: "external", justification: "It copies them." }],
    },
    { ruleId: "public-endpoint", level: "warning" },
  ]);
});

test("standard input is audited, and a bundle is compared with its earlier version", async () => {
  const cwd = folderWith({
    "all.yaml": MANIFESTS,
    ...bundleFiles("old", "1.0.0", "pods"),
    ...bundleFiles("new", "1.1.0", "pods, nodes"),
  });
  const [piped, compared] = await Promise.all([
    start("sh", ["-c", '"$0" "$1" audit - -n shop < all.yaml', process.execPath, MAIN], { cwd }).ended,
    audit(cwd, "-f", "new", "--check-against", "old", "-o", "json"),
  ]);
  expect(piped.stdout).toMatch(/line 8: ClusterRole\/web, rules\[1\]\n +ServiceAccount shop\/web /);
  expect(
    JSON.parse(compared.stdout).findings.filter(({ rule }) => rule === "permissions-gained"),
  ).toMatchObject([
    {
      line: 21,
      message: expect.stringContaining("ServiceAccount web/web may list nodes in the whole cluster."),
    },
  ]);
});

test("a bundle is audited from an archive or a URL, as it would be installed", async () => {
  const files = Object.entries(bundleFiles("web", "1.0.0", "secrets"));
  const archive = gzipSync(await tarOf(files.map(([name, body]) => ({ name, body }))));
  const url = `http://${(await serve((_, response) => response.end(archive))).host}/web`;
  const cwd = folderWith({ "web.tgz": archive });
  for (const place of ["web.tgz", url])
    expect(placesIn(await audit(cwd, place, "-o", "json"))[0]).toBe(
      `secrets-cluster-wide ${place}/manifests/csv.yaml:21`,
    );
});

test("a chart is rendered by Helm with its values, and findings point into its templates", async () => {
  const helm = await programPath({
    program: "helm",
    package: "kubernetes-helm",
    version: "3",
    versionArgs: ["version", "--short"],
  });
  const cwd = folderWith({
    "chart/Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\nkubeVersion: '>=1.30.0'\n",
    "chart/templates/all.yaml": `{{/* Two lines\nthat vanish */}}\n${MANIFESTS.replace("NodePort", '{{ required "Give a type" .Values.type }}')}`,
    "chart/templates/hooks.yaml": `{{ if .Values.hook }}
apiVersion: v1
kind: Service
metadata: { name: hook, annotations: { helm.sh/hook: "{{ .Values.hook }}" } }
spec: { type: NodePort }
{{ end }}`,
    "open.yaml": "type: LoadBalancer\n",
  });
  const env = { PATH: dirname(helm), HELM_CACHE_HOME: cwd, HELM_CONFIG_HOME: cwd, HELM_DATA_HOME: cwd };
  const run = (...args) => setpoint(["audit", "chart", "-o", "json", ...args], { cwd, env }).ended;
  const [open, closed, hooked, broken] = await Promise.all([
    run("--values", "open.yaml"),
    run("--set", "type=ClusterIP,hook=test"),
    run("--set", "type=ClusterIP,hook=pre-install\\,test"),
    run(),
  ]);
  expect(placesIn(open)).toEqual([
    "secrets-cluster-wide chart/templates/all.yaml:10",
    "public-endpoint chart/templates/all.yaml:22",
  ]);
  expect(placesIn(closed)).toHaveLength(1);
  expect(placesIn(hooked)).toContain("public-endpoint chart/templates/hooks.yaml:5");
  expect(broken).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/^error: Helm cannot render chart \(.*Give a type.*\n$/),
  });
});

test("an operator is audited as it would be installed, and a stranger's script is not run", async () => {
  const script = 'require("node:fs").writeFileSync("ran", "");';
  const cwd = folderWith({
    "mine/operator.ts": noteOperator("example.com", {
      head: 'console.log("loading");',
      options: "reads: [kinds.Secret],",
    }),
    "theirs/index.js": script,
    "theirs/all.yaml": MANIFESTS,
  });
  const [wide, confined, theirs] = await Promise.all([
    audit(cwd, "mine", "-o", "json"),
    audit(cwd, "mine", "-o", "json", "--watch-namespace", "shop", "--image", "web"),
    audit(cwd, "theirs", "-o", "json"),
  ]);
  expect(placesIn(wide)).toEqual(["secrets-cluster-wide mine/operator.ts:11"]);
  expect(placesIn(confined)).toEqual(["unpinned-image mine/operator.ts:11"]);
  expect([placesIn(theirs).length, existsSync(join(cwd, "ran"))]).toEqual([2, false]);
});

test("with a target, the log is read for its accounts, and what it grants beyond that is listed", async () => {
  const event = (name, resource) =>
    JSON.stringify({
      verb: "list",
      requestURI: `/api/v1/${resource}`,
      objectRef: { resource },
      user: { username: `system:serviceaccount:default:${name}` },
    });
  const account = "---\n{ apiVersion: v1, kind: ServiceAccount, metadata: { name: web } }\n";
  const cwd = folderWith({
    "all.yaml": MANIFESTS + account,
    "a.log": `${event("web", "secrets")}\n${event("other", "nodes")}\n`,
  });
  const [chosen, unclear, absent] = await Promise.all([
    audit(cwd, "all.yaml", "--server-log", "a.log"),
    audit(cwd, "--server-log", "a.log"),
    audit(cwd, "--server-log", "a.log", "--user", "default/web", "--user", "ann"),
  ]);
  expect(readObjects(chosen.stdout, "the output")).toMatchObject([
    { kind: "ClusterRole", rules: [{ resources: ["secrets"], verbs: ["list"] }] },
    { kind: "ClusterRoleBinding", subjects: [{ name: "web", namespace: "default" }] },
  ]);
  expect(chosen.stderr).toBe(
    "More than the log needed: ServiceAccount default/web may get pods in the whole cluster.\n",
  );
  expect(unclear).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("default:other and system:serviceaccount:default:web: choose"),
  });
  expect(absent).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("no request by ann") });
});

test.each([
  [[], 2, "Give one thing to audit"],
  [["all.yaml", "--cluster"], 2, "Give one thing to audit"],
  [["all.yaml", "--fail-on", "severe"], 2, "use one of low, medium, high, critical, never"],
  [["all.yaml", "--waive", "escalate-pods"], 2, "--waive needs a reason"],
  [["all.yaml", "--watch-namespace", "a"], 2, "--watch-namespace is only for a bundle or an operator"],
  [["all.yaml", "--check-against", "absent"], 1, "absent does not exist"],
])("%j is refused in one line", async (args, code, problem) => {
  const ended = await audit(folderWith({ "all.yaml": MANIFESTS }), ...args);
  expect(ended).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(/^error: .*\n$/) });
  expect(ended.stderr).toContain(problem);
});
