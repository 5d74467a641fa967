import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { testCluster } from "setpoint/testing";
import { afterAll, expect, test } from "vitest";
import { ROOT } from "../../../src/cli/fixtures/cli.ts";
import { readYaml } from "../../../src/wire/yaml.ts";
import { bench, folders, LAB, operatorIn } from "./fixtures/helm.ts";

const WATCHES = resolve(ROOT, process.env.SETPOINT_CORPUS || "../shared/corpus", "watches");
const cluster = await testCluster();
afterAll(() => cluster.stop());
const folder = folders();
const blank = { cert: "", key: "" };
const OVERRIDES = {
  "helm-mariadb": {},
  "helm-nginx-ingress": {
    controller: { serviceAccount: { name: "nginx-ingress" }, defaultTLS: blank, wildcardTLS: blank },
  },
};

// The corpus has no charts, so one of ours stands where each file says.
test.concurrent.each(readdirSync(WATCHES).filter((name) => name.startsWith("helm-")))(
  "%s loads unchanged, and installs a release with its overrides",
  async (name) => {
    const text = readFileSync(join(WATCHES, name, "watches.yaml"));
    const [[watch]] = readYaml(text, name);
    const project = folder({ "watches.yaml": text });
    cpSync(LAB, join(project, watch.chart), { recursive: true });
    const { operator, Kind } = await operatorIn(project, 4);
    expect(Kind).toMatchObject({ apiVersion: `${watch.group}/${watch.version}`, kind: watch.kind });
    const lab = await bench(cluster, 4, Kind);
    await lab.stop();
    await lab.space.run(operator);
    await lab.set("a", { host: "mine" });
    await lab.ready("a");
    const values = JSON.parse(await lab.helm("get", "values", "a", "--output=json"));
    expect(values).toEqual({ host: "mine", ...OVERRIDES[name] });
  },
);
