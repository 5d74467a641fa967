import { describe, expect, test } from "vitest";
import { HELMS, helmPath } from "./fixtures/helm.ts";
import { Programs } from "./programs.ts";
import { renderTemplates } from "./templates.ts";

const programs = new Programs({ concurrency: 2 });

describe.each(HELMS)("Go templates in Helm %i", { timeout: 300_000 }, (major) => {
  async function render(templates: Record<string, string>, context: object = {}) {
    await using work = await programs.open();
    const renders = Object.keys(templates).map((template) => ({ template, context }));
    return await renderTemplates(work, await helmPath(major), { templates, renders });
  }

  test("the context is the dot, keeps its types, and is never evaluated", async () => {
    const text = '{{ fail "evaluated" }} <no value> "é\u0085\n---\n';
    const context = { Text: text, P: { n: 1_000_000, list: [{ n: 2e6 }, null, 0.5], none: null } };
    const templates = {
      "text.yaml": "{{ .Text }}",
      "numbers.yaml":
        '{{ $.P.n }} {{ (first .P.list).n }} {{ last .P.list }} {{ eq .P.n 1000000 }} {{ hasKey .P "none" }}',
      "empty.yaml": "",
      "../yaml.yaml": "{{ toYaml .P.list | upper }}",
    };
    expect(await render(templates, context)).toEqual([
      text,
      "1000000 2000000 0.5 true true",
      "",
      '- "N": 2000000\n- NULL\n- 0.5',
    ]);
  });

  test.each([
    ["a\n{{ if }}", /^bad\.yaml:2: missing value for if/],
    ["a\n\n{{ .A.b.c }}", /^bad\.yaml:3:.*nil pointer/],
    ['{{ fail "give a size" }}', /give a size/],
    ["size: {{ .Size }}", /^bad\.yaml prints a value that is missing, at "size"/],
    ['{{ env "HOME" }}', /^bad\.yaml:1: function "env" not defined/],
  ])("%j is an error that names its place", async (text, message) => {
    await expect(render({ "good.yaml": "a", "bad.yaml": text })).rejects.toThrow(message);
  });
});
