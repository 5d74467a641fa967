// Runs ansible-playbook.
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { Environment } from "../../client/environment.ts";
import { Redactor } from "../../runtime/redactor.ts";
import { stringifyJson } from "../../wire/json.ts";
import { digest } from "../../wire/names.ts";
import { findProgram } from "../programs/find.ts";
import { Programs, type Workspace } from "../programs/programs.ts";
import { type Finished, ProgramError } from "../programs/run.ts";
import { digestOfFiles, locate, searchPath } from "./content.ts";
import type { Play, Variables } from "./watch.ts";

export interface RunnerOptions {
  /** The project's folder, and what runs read of it. */
  readonly folder: string;
  readonly files: readonly string[];
  readonly env: Environment;
  readonly concurrency: number;
  readonly timeout: number;
}

/** A run that did not reach its own end. */
export interface Stopped {
  readonly stopped: ProgramError;
  readonly stdout: string;
}

/** These would take a module past the gateway. */
const WITHHELD = /^(K8S_AUTH_|KUBERNETES_(SERVICE|PORT)|SETPOINT_)/;
/** These differ between two Pods, or two shells, that run the same operator. */
const INCIDENTAL =
  /^(HOSTNAME|POD_\w+|NODE_NAME|KUBECONFIG|(OLD)?PWD|SHLVL|_|\w+_SERVICE_(HOST|PORT\w*)|\w+_PORT(_\d+_\w+)?)$/;
const SENSITIVE = /PASSW|SECRET|TOKEN|CREDENTIAL|_KEY$/i;
const INVENTORY =
  'localhost ansible_connection=local ansible_python_interpreter="{{ ansible_playbook_python }}"\n';
/** A result is one line of JSON, whatever ansible.cfg says. */
const OUTPUT_FORMAT = {
  ANSIBLE_STDOUT_CALLBACK: "default",
  ANSIBLE_CALLBACK_RESULT_FORMAT: "json",
  ANSIBLE_CALLBACK_FORMAT_PRETTY: "false",
  ANSIBLE_VERBOSITY: "1",
  ANSIBLE_NOCOLOR: "true",
  ANSIBLE_FORCE_COLOR: "false",
  ANSIBLE_NOCOWS: "true",
  ANSIBLE_DISPLAY_OK_HOSTS: "true",
  ANSIBLE_DISPLAY_SKIPPED_HOSTS: "true",
  ANSIBLE_DISPLAY_FAILED_STDERR: "false",
  ANSIBLE_DISPLAY_ARGS_TO_STDOUT: "false",
  // So that a run which is stopped has said where it was.
  PYTHONUNBUFFERED: "1",
};
const MAX_OUTPUT = 64 * 2 ** 20;

/** The runs of one operator, which share a cap. */
export class Runner {
  readonly programs: Programs;
  readonly #options: RunnerOptions;
  readonly #passed: [string, string | undefined][];
  #version: string | undefined;

  constructor(options: RunnerOptions) {
    this.#options = options;
    this.#passed = Object.entries(options.env).filter(([name]) => !WITHHELD.test(name));
    this.programs = new Programs(options);
  }

  /** Changes with the project's files, and with the environment that its roles can read. */
  async version(): Promise<string> {
    const { files, folder } = this.#options;
    const settings = this.#passed.filter(([name]) => !INCIDENTAL.test(name)).map((entry) => entry.join("="));
    return (this.#version ??= digest(
      [await digestOfFiles(files, folder), ...settings.sort()].join("\0"),
      64,
    ));
  }

  /** One that already hides the environment's credentials. */
  redactor(known: readonly string[]): Redactor {
    const redactor = new Redactor(known);
    for (const [name, value = ""] of this.#passed) if (SENSITIVE.test(name)) redactor.hide(value);
    return redactor;
  }

  /** Throws if Ansible or the play is missing. */
  find(play: Play): { readonly program: string; readonly target: string } {
    const { folder, env } = this.#options;
    const how = { variable: "SETPOINT_ANSIBLE_PLAYBOOK", remedy: "install ansible-core", env };
    return { target: locate(play, folder, env), program: findProgram("ansible-playbook", how) };
  }

  /** The text without this machine's paths, so that two runs fail in the same words. */
  scrub(text: string, work: Workspace): string {
    return text.replaceAll(`${work.path}/`, "").replaceAll(`${this.#options.folder}/`, "");
  }

  async run(
    work: Workspace,
    play: Play,
    variables: Variables,
    kubeconfig: string,
  ): Promise<Finished | Stopped> {
    const { program, target } = this.find(play);
    const isRole = play.type === "role";
    // Its tasks are then named without its path, and it can include its neighbours.
    const homes = isRole && isAbsolute(target) ? [dirname(target)] : [];
    const plays = [{ hosts: "localhost", roles: [{ role: basename(target) }] }];
    const playbook = isRole ? await work.write("role.yml", JSON.stringify(plays)) : target;
    const extra = await work.write("variables.json", stringifyJson(variables));
    let stdout = "";
    try {
      return await work.run(program, [`--extra-vars=@${extra}`, playbook], {
        cwd: this.#options.folder,
        env: await this.#environment(work, kubeconfig, homes),
        timeout: this.#options.timeout,
        maxOutput: MAX_OUTPUT,
        // Newer workers have process groups of their own, which only Ansible can end.
        grace: "2s",
        onStopped: (printed: string): void => void (stdout = printed),
      });
    } catch (error) {
      if (error instanceof ProgramError) return { stopped: error, stdout };
      throw error;
    }
  }

  async #environment(work: Workspace, kubeconfig: string, homes: readonly string[]): Promise<Environment> {
    const { folder, env } = this.#options;
    const config = await work.write("kubeconfig", kubeconfig);
    const direct = ["127.0.0.1", env.no_proxy ?? env.NO_PROXY].filter(Boolean).join();
    return {
      ANSIBLE_INVENTORY: await work.write("hosts", INVENTORY),
      ANSIBLE_GATHERING: "explicit",
      ANSIBLE_PIPELINING: "true",
      ...Object.fromEntries(this.#passed),
      ...OUTPUT_FORMAT,
      ANSIBLE_ROLES_PATH: [...homes, ...searchPath("roles", folder, env)].join(delimiter),
      ANSIBLE_COLLECTIONS_PATH: searchPath("collections", folder, env).join(delimiter),
      LC_ALL: "C.UTF-8",
      KUBECONFIG: config,
      K8S_AUTH_KUBECONFIG: config,
      NO_PROXY: direct,
      no_proxy: direct,
      // HOME stays, for what is installed there. Nothing that a run writes outlives it.
      TMPDIR: work.path,
      KUBECACHEDIR: join(work.path, "kube"),
      ANSIBLE_LOCAL_TEMP: join(work.path, "local"),
      ANSIBLE_REMOTE_TEMP: join(work.path, "remote"),
      ANSIBLE_ASYNC_DIR: join(work.path, "async"),
    };
  }
}
