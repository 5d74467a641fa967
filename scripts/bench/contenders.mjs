// How each contender is built and started. A command takes the address at which to serve metrics.
import { copyFileSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { loadOperator } from "../../dist/cli/load/load.js";
import { ownPackage, PACKAGE_ROOT } from "../../dist/cli/package.js";
import { NODE_FLAGS } from "../../dist/packaging/image/build.js";
import { bundleOperator } from "../../dist/packaging/image/bundle.js";
import { HELPER_FILES } from "../../dist/runtime/image.js";
import { goProgram, kopfPython, nodePackages } from "../peers.mjs";

export const BENCH = join(PACKAGE_ROOT, "bench");

/** One of bench/'s operators, bundled into `folder` as `setpoint build` bundles it into an image. */
export async function bundled(name, folder, nodeFlags = []) {
  const entry = join(BENCH, name, "operator.ts");
  const framework = {
    ...ownPackage(),
    root: PACKAGE_ROOT,
    main: join(PACKAGE_ROOT, "dist/cli/image-entry.js"),
  };
  const { tree } = await bundleOperator(
    entry,
    folder,
    { framework, root: BENCH, packages: [], webhooks: false },
    new Map(),
  );
  mkdirSync(folder, { recursive: true });
  for (const [path, { content }] of tree) writeFileSync(path, content);
  const script = join(folder, HELPER_FILES.script);
  return {
    operator: await loadOperator(entry),
    script,
    command: (metrics) => [
      process.execPath,
      ...NODE_FLAGS,
      ...nodeFlags,
      script,
      `--metrics-address=${metrics}`,
    ],
  };
}

/** Each resolves to the command of that peer's version of an operator. */
export const PEERS = {
  async "controller-runtime"(operator) {
    const program = await goProgram(join(BENCH, "peers/controller-runtime"));
    return (metrics) => [program, `--metrics-address=${metrics}`, operator === "pods" ? "pods" : "widgets"];
  },
  async kopf() {
    const [python, script] = [await kopfPython(), join(BENCH, "peers/kopf/widgets.py")];
    return () => [python, "-B", "-m", "kopf", "run", "--standalone", "--all-namespaces", "--quiet", script];
  },
  async "client-node"(_operator, folder) {
    const [source, script] = [join(BENCH, "peers/client-node"), join(folder, "client-node.mjs")];
    symlinkSync(await nodePackages(source), join(folder, "node_modules"));
    copyFileSync(join(source, "widgets.mjs"), script);
    return () => [process.execPath, script];
  },
  async bare() {
    return () => [process.execPath, join(BENCH, "peers/bare.mjs")];
  },
};
