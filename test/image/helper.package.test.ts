import { readdirSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, it } from "vitest";
import { folderWith, ROOT, start } from "../../src/cli/fixtures/cli.ts";
import { writeProgramImage } from "../../src/packaging/image/programs.ts";
import { helper } from "../../src/runtime/image-helper.ts";
import { built, operatorWith, unpacked } from "./fixtures/images.ts";

const linux = process.platform === "linux";
const image = { scripts: { agent: "./agent.ts" } };

it("keeps a workload's Pod as it is across an upgrade, until the revision is raised", () => {
  const { outdated, ...first } = helper(image, "agent", { from: "demo:1" });
  const current = { initContainers: [{ name: "other", image: "other:1" }, first.initContainer] };
  expect([outdated, first.initContainer.image]).toEqual([false, "demo:1"]);
  expect(helper(image, "agent", { from: "demo:2", current })).toEqual({ ...first, outdated: true });
  expect(helper(image, "agent", { from: "demo:2", current, revision: 2 })).toMatchObject({
    initContainer: { image: "demo:2" },
    outdated: false,
  });
});

it("says what is missing", () => {
  expect(() => helper(image, "agent", { from: "" })).toThrow("set SETPOINT_IMAGE");
  expect(() => helper(image, "absent" as "agent", { from: "demo:1" })).toThrow('has no helper "absent"');
  expect(() => helper(image, "agent", { from: "demo:1", revision: 0.5 })).toThrow("whole number");
});

it.runIf(linux)(
  "copies a script, a dynamic program and a static one, each with all that it loads",
  async () => {
    const staticProgram = createRequire(import.meta.url).resolve(
      `@esbuild/linux-${process.arch}/bin/esbuild`,
    );
    const declared = {
      ...image,
      programs: { bash: "bash", esbuild: staticProgram },
      packages: ["lightningcss"],
    };
    const project = folderWith({
      "operator.ts": operatorWith(JSON.stringify(declared)),
      "agent.ts": `import { readFileSync } from "node:fs";
import "lightningcss";
console.log(readFileSync("/proc/self/maps", "utf8"));`,
    });
    symlinkSync(join(ROOT, "node_modules"), join(project, "node_modules"));
    const { root } = await built(project, "local");

    /** Runs what the Pod would, with the image's and the volume's paths moved to folders here. */
    async function run(name: "agent" | "bash" | "esbuild", ...args: string[]) {
      const { initContainer, volumeMount, command } = helper(declared, name, { from: "demo:1" });
      const volume = folderWith({}, "volume-");
      const moved = (word: string) =>
        word.replace(volumeMount.mountPath, volume).replace(/^\/opt/, `${root}/opt`);
      for (const _restart of [1, 2]) {
        const copying = start(join(root, "usr/local/bin/node"), initContainer.command!.slice(1).map(moved));
        expect(await copying.ended).toMatchObject({ code: 0, stderr: "" });
      }
      const [loader, ...rest] = command.map(moved);
      const { code, stdout } = await start(loader!, [...rest, ...args], { env: { LC_ALL: "C" } }).ended;
      expect(code).toBe(0);
      const mapped = [...new Set(stdout.match(/ \/.*$/gm))].map((path) => path.trim());
      return { stdout, mapped, foreign: mapped.filter((path) => !path.startsWith(volume)) };
    }

    const agent = await run("agent");
    expect(agent.foreign).toEqual([]);
    expect(agent.mapped.join()).toMatch(/lightningcss.*\.node/);
    const bash = await run("bash", "-c", 'while read -r line; do echo "$line"; done < /proc/$$/maps');
    expect(bash.foreign).toEqual([]);
    expect(bash.mapped.join()).toContain("/lib/libc.so");
    expect((await run("esbuild", "--version")).stdout).toMatch(/^\d+\.\d+/);
    const absent = start(process.execPath, [join(root, "opt/setpoint/copy-helper.mjs"), "absent", project]);
    expect(await absent.ended).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('no helper "absent"'),
    });
  },
);

it.runIf(linux)("writes an image of this machine's programs, with their libraries", async () => {
  const archive = join(folderWith(), "tools.tar");
  const tools = {
    name: "registry.test/tools:1",
    programs: { "/bin/cat": "/bin/cat" },
    links: { "/show": "/bin/cat" },
  };
  await writeProgramImage(archive, {
    ...tools,
    files: { "/etc/motd": "hello" },
    entrypoint: ["/show"],
    env: { A: "b" },
  });
  const { root, read, image } = await unpacked(archive);
  expect(image.config.config).toMatchObject({ Entrypoint: ["/show"], Env: expect.arrayContaining(["A=b"]) });
  expect((await start(join(root, "show"), [join(root, "etc/motd")]).ended).stdout).toBe("hello");
  expect(read("etc/passwd")).toContain("nonroot:x:65532");
  expect(readdirSync(root, { recursive: true }).join()).toMatch(/libc\.so\.6/);
  await expect(writeProgramImage(archive, { ...tools, programs: { "/a": "/no/such" } })).rejects.toThrow(
    "no program at /no/such",
  );
});
