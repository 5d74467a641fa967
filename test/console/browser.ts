import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { setpoint } from "../../src/cli/fixtures/cli.ts";
import { debianPrograms } from "../../src/testing/programs/debian.ts";

/** Debian's Chromium, unpacked with its fonts. It looks up no name but loopback's. */
async function launch() {
  const { root, env } = await debianPrograms({
    packages: ["chromium", "fonts-noto-core", "fonts-dejavu-core"],
  });
  const home = mkdtempSync(join(tmpdir(), "chromium-"));
  writeFileSync(
    join(home, "fonts.conf"),
    `<fontconfig><dir>${root}/usr/share/fonts</dir><cachedir>${home}</cachedir><alias><family>monospace</family><prefer><family>DejaVu Sans Mono</family></prefer></alias><alias><family>system-ui</family><prefer><family>Noto Sans</family></prefer></alias></fontconfig>`,
  );
  const browser = await chromium.launch({
    executablePath: join(root, "usr/lib/chromium/chromium"),
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    env: {
      ...env,
      LD_LIBRARY_PATH: `${env.LD_LIBRARY_PATH}:${env.LD_LIBRARY_PATH.split(":")[0]}/pulseaudio`,
      HOME: home,
      FONTCONFIG_FILE: join(home, "fonts.conf"),
    },
  });
  onTestFinished(() => browser.close().then(() => rmSync(home, { recursive: true, force: true })));
  return browser;
}

/** Runs `setpoint console`, and opens its page. The test fails if the page throws, or asks for anything elsewhere. */
export async function openConsole(kubeconfig: string, place = "", flags: string[] = []) {
  const running = setpoint(["console", "--kubeconfig", kubeconfig, ...flags]);
  const [[url], browser] = await Promise.all([running.next(/http:\/\/127\S+token=\S+/), launch()]);
  const page = await browser.newPage({ viewport: { width: 1320, height: 820 } });
  page.setDefaultTimeout(90_000);
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "request",
    (request) => request.url().startsWith(new URL(url).origin) || faults.push(request.url()),
  );
  page.on("console", (line) => line.text().includes("Content Security Policy") && faults.push(line.text()));
  onTestFinished(() => expect(faults).toEqual([]));
  await page.goto(url + place);
  return { page, url, running };
}
