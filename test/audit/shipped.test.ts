import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT, setpoint } from "../../src/cli/fixtures/cli.ts";
import { ENGINE_FILES } from "../../src/engines/files/locate.ts";

const foldersIn = (parent: string) =>
  readdirSync(join(ROOT, parent))
    .map((name) => `${parent}/${name}`)
    .filter((folder) =>
      ["operator.ts", ...ENGINE_FILES].some((file) => existsSync(join(ROOT, folder, file))),
    );

test.each([...foldersIn("examples"), ...foldersIn("operators")])(
  "%s has no finding without a waiver, and no waiver without a finding",
  async (folder) => {
    const { code, stdout, stderr } = await setpoint(["audit", folder, "--fail-on", "low"], { cwd: ROOT })
      .ended;
    expect({ code, stderr }, stdout).toEqual({ code: 0, stderr: "" });
  },
);
