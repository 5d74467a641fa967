// Installs the other frameworks that Setpoint is compared with. Each goes into the user's cache, once.
import { copyFileSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { OwnedProcess } from "../dist/testing/process.js";
import { installOnce } from "../dist/testing/programs/cache.js";
import { installFromConda } from "../dist/testing/programs/conda.js";
import { settingOf } from "../dist/testing/programs/find.js";
import { locate } from "../dist/testing/programs/locate.js";
import { SetpointError } from "../dist/wire/errors.js";
import { digest } from "../dist/wire/names.js";

const PEERS = fileURLToPath(new URL("../bench/peers", import.meta.url));
const GO_MODULE = ["go.mod", "go.sum"].map((file) => join(PEERS, "controller-runtime", file));
const REQUIREMENTS = join(PEERS, "kopf/requirements.txt");

/** Builds the Go files of any folder against the benchmark's module. Resolves to the program's path. */
export async function goProgram(folder) {
  const sources = readdirSync(folder).flatMap((file) => (file.endsWith(".go") ? join(folder, file) : []));
  const built = await install(basename(folder), [...GO_MODULE, ...sources], async (run) => {
    const oldest = /^go (\d+\.\d+)/m.exec(readFileSync(GO_MODULE[0], "utf8"))[1];
    const go = await toolchain({ program: "go", versionArgs: ["version"] }, "go-nocgo", oldest);
    await run(go, ["build", "-o", "operator", "."], { CGO_ENABLED: "0", GOWORK: "off" });
  });
  return join(built, "operator");
}

/** The path of a Python that has Kopf: run it with `-m kopf run`. */
export async function kopfPython() {
  const made = await install("kopf", [REQUIREMENTS], async (run, target) => {
    const python = await toolchain({ program: "python3" }, "python", "3.11");
    await run(python, ["-m", "venv", "venv"]);
    await run(join(target, "venv/bin/python"), ["-m", "pip", "install", "-r", "requirements.txt"]);
  });
  return join(made, "venv/bin/python");
}

/** Installs the packages that a folder's lock file names. Resolves to their node_modules folder. */
export async function nodePackages(folder) {
  const files = ["package.json", "package-lock.json"].map((file) => join(folder, file));
  const made = await install(basename(folder), files, (run) =>
    run("npm", ["ci", "--ignore-scripts", "--no-audit", "--no-fund"]),
  );
  return join(made, "node_modules");
}

/** The versions that the peers' own files pin. */
export function peerVersions() {
  const pinned = (file, pattern) => pattern.exec(readFileSync(file, "utf8"))[1];
  return {
    "controller-runtime": pinned(GO_MODULE[0], /controller-runtime v(\S+)/),
    kopf: pinned(REQUIREMENTS, /^kopf==(\S+)/m),
    "client-node": pinned(join(PEERS, "client-node/package.json"), /"@kubernetes\/client-node": "(.+)"/),
  };
}

/** From PATH if it is new enough there, and otherwise from conda-forge. */
async function toolchain(need, condaPackage, oldest) {
  const setting = settingOf();
  const name = `${condaPackage}-${oldest}`;
  const accepts = (version) => version.localeCompare(oldest, "en", { numeric: true }) >= 0;
  const wanted = { name, packages: [`${condaPackage}=${oldest}`], programs: [need.program] };
  const fromConda = async () => join(await installFromConda(wanted, setting), need.program);
  return (await locate({ ...need, wanted: `${oldest} or later`, accepts }, [name], setting, fromConda)).path;
}

/** A folder in the cache with copies of the files, where `fill` has run. It is made again when they change. */
function install(name, files, fill) {
  const setting = settingOf();
  const contents = JSON.stringify(files.map((file) => readFileSync(file, "utf8")));
  return installOnce(`peer-${name}-${digest(contents, 10)}`, setting, async (target, scratch) => {
    setting.progress(`Installing the peer ${name}, once`);
    mkdirSync(target);
    for (const file of files) copyFileSync(file, join(target, basename(file)));
    const run = async (program, args, variables) => {
      const env = { ...setting.env, ...variables };
      const running = new OwnedProcess(program, args, {
        log: join(scratch, "install.log"),
        cwd: target,
        env,
      });
      const how = await running.ended;
      if (running.succeeded) return;
      throw new SetpointError(
        `${running.name} could not install the peer ${name} (${how}): check that its registry can be reached.${await running.lastLines()}`,
      );
    };
    await fill(run, target);
  });
}
