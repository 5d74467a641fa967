import { readdir, stat } from "node:fs/promises";
import { join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { findProgram, type Workspace } from "setpoint/engines";

const MiB = 2 ** 20;
const MAX_DOWNLOAD_MIB = 64;
const MAX_FOLDER_MIB = 16;
const MAX_ENTRIES = 5000;
const TOO_LARGE = `The folder has more than ${MAX_ENTRIES} entries or ${MAX_FOLDER_MIB} MiB: name a smaller one.`;

/** A Secret's data, in base64. */
type Credentials = Readonly<Record<string, string>>;

export interface Checkout {
  readonly commit: string;
  /** The folder's hash, which commits to other folders leave as it is. */
  readonly tree: string;
  readonly folder: string;
  readonly files: readonly string[];
}

/** The servers are the administrator's choice: a tenant who could name any could send requests anywhere. */
export function allowedUrl(text: string, servers: string = process.env.GIT_SERVERS ?? ""): string {
  const url = new URL(text);
  const allows = (server: string): boolean => {
    const { origin, pathname } = new URL(server);
    return url.origin === origin && `${url.pathname}/`.startsWith(pathname.replace(/\/?$/, "/"));
  };
  // A server that decodes an escaped slash could be led out of the allowed path.
  const isPlain = /^https?:$/.test(url.protocol) && !/%(2f|5c|25)/i.test(url.pathname);
  const listed = servers.split(/[\s,]+/).filter((server) => URL.canParse(server));
  if (isPlain && listed.some(allows)) return url.origin + url.pathname;
  throw new Error(`${text} is not allowed: add its server to GIT_SERVERS in the operator's environment.`);
}

/** A remote repository. Nothing in it is run, and git reads no configuration but ours. */
export class Repository {
  readonly #work: Workspace;
  readonly #url: string;
  readonly #credentials: Credentials;

  constructor(work: Workspace, url: string, credentials: Credentials = {}) {
    this.#work = work;
    this.#url = allowedUrl(url);
    this.#credentials = credentials;
  }

  /** The full name of a branch or tag, and its commit. */
  async head(ref: string): Promise<{ name: string; commit: string }> {
    const names = ref.startsWith("refs/") ? [ref] : [`refs/heads/${ref}`, `refs/tags/${ref}`];
    const patterns = names.flatMap((name) => [name, `${name}^{}`]);
    const lines = (await this.#git(["ls-remote", "--", this.#url, ...patterns], "20s")).split("\n");
    const hashOf = (name: string): string | undefined =>
      lines.find((line) => line.endsWith(`\t${name}`))?.split("\t")[0];
    const [name, other] = names.filter(hashOf);
    if (!name) throw new Error(`The repository has no branch or tag "${ref}".`);
    if (other) throw new Error(`"${ref}" is both a branch and a tag: write ${name} or ${other}.`);
    return { name, commit: hashOf(`${name}^{}`) ?? hashOf(name) ?? "" };
  }

  /** Fetches one folder. Its commit may be newer than the one that `head` saw. */
  async checkOut(head: { name: string; commit: string }, path: string): Promise<Checkout> {
    const inner = posix.normalize(`./${path}/`).replace(/^\.\/$|\/$/, "");
    if (path.split("/").includes("..")) throw new Error(`The path "${path}" must not hold "..".`);
    const format = head.commit.length === 64 ? "sha256" : "sha1";
    await this.#git(["init", "--template=", `--object-format=${format}`]);
    await this.#fetch(head.name);
    const commit = (await this.#git(["rev-parse", "--verify", "FETCH_HEAD^{commit}"])).trim();
    const found = await this.#git(["cat-file", "--batch-check"], "20s", `${commit}:${inner}\n`);
    const tree = /^([0-9a-f]+) tree \d+\n$/.exec(found)?.[1];
    if (!tree) throw new Error(`Commit ${commit} has no folder "${path}". Symbolic links are not followed.`);
    const files = await this.#git(["ls-tree", "-r", "-t", "-l", "-z", tree]).then(
      filesIn,
      (error: unknown) => {
        throw (error as { reason?: string }).reason === "TooMuchOutput" ? new Error(TOO_LARGE) : error;
      },
    );
    // This overrules .gitattributes, so each file comes out as it was committed.
    await this.#work.write("git/info/attributes", "* -text -eol -ident -filter -working-tree-encoding\n");
    await this.#git(["read-tree", tree]);
    await this.#git(["checkout-index", "--all", "--prefix=source/"]);
    return { commit, tree, folder: join(this.#work.path, "source"), files };
  }

  /** Git has no limit on a download, so this watches it grow. Closing the workspace ends git. */
  async #fetch(name: string): Promise<void> {
    const packs = join(this.#work.path, "git/objects/pack");
    const fetched = this.#git(["fetch", "--quiet", "--depth=1", "--no-tags", "--", this.#url, name], "2m");
    for (let isDone = false; !isDone; ) {
      isDone = await Promise.race([fetched.then(() => true), sleep(50, false)]);
      let bytes = 0;
      for (const file of await readdir(packs))
        bytes += (await stat(join(packs, file)).catch(() => undefined))?.size ?? 0;
      if (bytes > MAX_DOWNLOAD_MIB * MiB)
        throw new Error(`The commit is larger than ${MAX_DOWNLOAD_MIB} MiB: use a smaller repository.`);
    }
  }

  async #git(args: readonly string[], timeout: string = "20s", input: string = ""): Promise<string> {
    const git = findProgram("git", { variable: "SETPOINT_GIT", remedy: "install git 2.31 or later" });
    const env = await this.#environment();
    const { code, stdout, stderr } = await this.#work.run(git, args, {
      env,
      input,
      timeout,
      maxOutput: 2 * MiB,
    });
    if (code === 0) return stdout;
    if (/could not read (Username|Password)|Authentication failed/.test(stderr))
      throw new Error(
        "The server wants other credentials: check spec.url, and the Secret in spec.credentials.",
      );
    if (/attempting to allocate \d+ over limit/.test(stderr))
      throw new Error(`The commit has a file larger than ${MAX_DOWNLOAD_MIB} MiB: use a smaller repository.`);
    // What differs on each try would make each a write to the status.
    const cause = stderr.replace(/ after \d+ ms/g, "").replaceAll(this.#work.path, "");
    throw new Error(
      `git ${args[0]} failed: ${cause
        .replace(/[\s\p{Cc}]+/gu, " ")
        .trim()
        .slice(0, 500)}`,
    );
  }

  /** Credentials go in the environment, since any process can read another's arguments. */
  async #environment(): Promise<Record<string, string>> {
    const [username, password, authority] = ["username", "password", "ca.crt"].map((key) =>
      String(Buffer.from(this.#credentials[key] ?? "", "base64")).trim(),
    );
    const basic = Buffer.from(`${username || "git"}:${password}`).toString("base64");
    const config = Object.entries({
      "http.followRedirects": "false",
      "fetch.unpackLimit": "1",
      "maintenance.auto": "false",
      ...(password && { "http.extraHeader": `Authorization: Basic ${basic}` }),
      ...(authority && { "http.sslCAInfo": await this.#work.write("ca.crt", `${authority}\n`) }),
    });
    return {
      GIT_DIR: join(this.#work.path, "git"),
      GIT_WORK_TREE: this.#work.path,
      GIT_ALLOW_PROTOCOL: "http:https",
      GIT_ALLOC_LIMIT: `${MAX_DOWNLOAD_MIB}m`,
      GIT_TERMINAL_PROMPT: "0",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_CONFIG_COUNT: String(config.length),
      ...Object.fromEntries(config.map(([key], at) => [`GIT_CONFIG_KEY_${at}`, key])),
      ...Object.fromEntries(config.map(([, value], at) => [`GIT_CONFIG_VALUE_${at}`, value])),
    };
  }
}

/** The files of `git ls-tree`, which are judged before any is written. */
function filesIn(listing: string): string[] {
  const entries = [...listing.matchAll(/(\d+) \w+ \w+ +(\S+)\t([^\0]*)\0/g)].map(
    ([, mode, size, name = ""]) => {
      if (mode === "120000") throw new Error(`${name} is a symbolic link: commit the file itself.`);
      if (mode === "160000") throw new Error(`${name} is a submodule: commit its files.`);
      return { name, size: Number(size) || 0, isFile: mode !== "040000" };
    },
  );
  if (entries.length > MAX_ENTRIES || entries.reduce((sum, { size }) => sum + size, 0) > MAX_FOLDER_MIB * MiB)
    throw new Error(TOO_LARGE);
  return entries.filter(({ isFile }) => isFile).map(({ name }) => name);
}
