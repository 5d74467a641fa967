import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { describe, expect, test } from "vitest";
import { renderChart } from "./chart.ts";
import { readChart } from "./chart-files.ts";
import { HELMS, helmPath } from "./fixtures/helm.ts";
import { Programs } from "./programs.ts";

const programs = new Programs({ concurrency: 4 });
const CHART = "apiVersion: v2\nname: c\nversion: 1.0.0\n";
const map = (name: string, rest = "") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${rest}`;

async function chartOf(files: Record<string, string | Uint8Array>) {
  const work = await programs.open();
  for (const [name, content] of Object.entries({ "Chart.yaml": CHART, ...files }))
    await work.write(`c/${name}`, content);
  return Object.assign(work, { chart: join(work.path, "c") });
}

async function packed(files: Record<string, string>) {
  const entries = Object.entries(files).map(([name, body]) => ({
    header: { name, size: body.length },
    body,
  }));
  return gzipSync(await packTar(entries));
}

describe.each(HELMS)("charts in Helm %i", { timeout: 300_000 }, (major) => {
  test("values stay data, large integers stay whole, and hooks are set apart", async () => {
    await using work = await chartOf({
      "values.yaml": Buffer.from("\ufeffsize: small\r\n", "utf16le"),
      "templates/a.yaml": `\ufeff${map(
        "{{ .Release.Name }}-{{ .Release.Namespace }}",
        'data: { text: {{ b64enc .Values.text }}, size: {{ .Values.size }}, id: "{{ (index .Values.ids 1).n }} {{ len .Values.ids }}", found: "{{ len (lookup "v1" "Secret" "" "") }}" }',
      )}`,
      "templates/hook.yaml": map("hook", '  annotations: { "helm.sh/hook": pre-install }'),
      "templates/test.yaml": map("test", '  annotations: { "helm.sh/hook": test }'),
      "templates/both.yaml": map("both", '  annotations: { "helm.sh/hook": "test, pre-install" }'),
      "charts/sub-1.0.0.tgz": await packed({
        "sub/Chart.yaml": CHART.replace("c\n", "sub\n"),
        "sub/templates/b.yaml": map("sub"),
      }),
    });
    const text = '{{ fail "evaluated" }} --post-renderer=x \u0085\u007f😀\n---\n';
    const values = { text, ids: [1, { n: 1_000_680_000 }, 3], "a,b=c": 5_000_000 };
    const rendering = { chart: work.chart, values, release: "r", namespace: "n" };
    const { objects, hooks } = await renderChart(work, await helmPath(major), rendering);
    expect(objects.map(({ metadata }) => metadata?.name ?? "").sort()).toEqual(["r-n", "sub"]);
    expect(hooks.map(({ metadata }) => metadata?.name ?? "").sort()).toEqual(["both", "hook"]);
    expect(objects.find(({ data }) => data)?.data).toEqual({
      text: Buffer.from(text).toString("base64"),
      size: "small",
      id: "1000680000 3",
      found: "0",
    });
  });

  test("a template error names its file, and a name is never a flag", async () => {
    await using work = await chartOf({ "templates/a.yaml": '{{ required "give a size" .Values.size }}' });
    const render = async (release: string) =>
      renderChart(work, await helmPath(major), { chart: work.chart, release, namespace: "n" });
    await expect(render("r")).rejects.toThrow(/templates\/a\.yaml:1.*give a size/);
    await expect(render("--help")).rejects.toThrow("cannot name a Helm release");
  });
});

test("a link may stay inside the chart, but not leave it or loop", async () => {
  await using work = await chartOf({ "files/a": "inside" });
  await symlink("files/a", join(work.chart, "b"));
  expect(String((await readChart(work.chart)).files.get("b"))).toBe("inside");
  await symlink(".", join(work.chart, "files/loop"));
  await expect(readChart(work.chart)).rejects.toThrow("link that loops");
  await symlink(await work.write("beside", "outside"), join(work.chart, "c"));
  await expect(readChart(work.chart)).rejects.toThrow("has a link, c, that leads out of it");
});

test("a schema that refers to another file is refused, in a packed subchart too", async () => {
  const schema = '{"properties":{"a":{"\\u0024ref":"other.json"}}}';
  await using work = await chartOf({ "charts/s.tgz": await packed({ "s/values.schema.json": schema }) });
  await expect(readChart(work.chart)).rejects.toThrow(
    "refers to other.json in charts/s.tgz/values.schema.json",
  );
});

test("what is no chart, or too large a one, is refused", async () => {
  await using work = await chartOf({ "charts/s.tgz": gzipSync(Buffer.alloc(65 * 2 ** 20)) });
  await expect(readChart(work.chart)).rejects.toThrow("more than 5000 files or 64 MiB");
  await expect(readChart(join(work.path, "none"))).rejects.toThrow("does not exist");
  await expect(readChart(join(work.chart, "Chart.yaml"))).rejects.toThrow("give a chart's folder or .tgz");
  await expect(readChart(join(work.chart, "charts"))).rejects.toThrow("has no Chart.yaml");
  const archive = await work.write("up.tgz", await packed({ "c/../../up": "" }));
  await expect(readChart(archive)).rejects.toThrow("leads out of it");
});
