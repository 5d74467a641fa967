// The suite: operators with one planted bug each, their corrected twins, and the examples.
import { readdirSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { shellWord } from "../../../dist/wire/text.js";
import { goProgram, kopfPython } from "../../../scripts/peers.mjs";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));

function blackBox(words, manifests, scenario) {
  const command = `exec ${words.map(shellWord).join(" ")}`;
  return ["--command", command, "--manifests", here(manifests), "--scenario", here(scenario)];
}

/** The arguments of `setpoint verify` for each source. Run with no BUG, a source is its bugs' corrected twin. */
const SOURCES = {
  queue: async () => [here("setpoint")],
  database: async () =>
    blackBox([await goProgram(here("go")), "database"], "go/database.yaml", "go/database"),
  note: async () => blackBox([await goProgram(here("go")), "note"], "go/note.yaml", "go/note"),
  page: async () =>
    blackBox(
      [await kopfPython(), "-B", "-m", "kopf", "run", "--standalone", "-A", here("kopf/pages.py")],
      "kopf/manifests.yaml",
      "kopf/scenario",
    ),
};

/** Each bug, the family of trials that must expose it, and the check that must then fail. */
const BUGS = [
  ["queue", "flag-before-act", "crash", "end-state"],
  ["queue", "password-in-memory", "restart", "quiet-restart"],
  ["queue", "heartbeat", "clean", "writes-stop"],
  ["queue", "sticky-status", "change", "history"],
  ["queue", "undeclared-read", "change", "forbidden"],
  ["queue", "even-quorum", "change", "majority"],
  ["queue", "throw-in-timer", "change", "survives"],
  ["database", "delete-by-name", "stale", "volumes"],
  ["database", "ignored-conflict", "refuse-409", "end-state"],
  ["database", "late-finalizer", "delete-parent", "leak"],
  ["database", "absent-is-an-error", "lost-reply", "stuck"],
  ["note", "unwatched-child", "delete-child", "end-state"],
  ["note", "trusted-annotation", "edit-child", "end-state"],
  ["note", "generated-name", "delay", "end-state"],
  ["note", "tombstone", "relist", "survives"],
  ["note", "remembered-name", "recreate", "end-state"],
  ["note", "cleanup-on-event", "unseen", "leak"],
  ["page", "final-4xx", "refuse-429", "end-state"],
  ["page", "logged-5xx", "refuse-500", "end-state"],
];

const examples = readdirSync(here("../../../examples"), { withFileTypes: true })
  .filter((entry) => entry.isDirectory() && entry.name !== "fixtures")
  .map(({ name }) => ({ name: `example-${name}`, args: async () => [here(`../../../examples/${name}`)] }));

export const CASES = [
  ...BUGS.map(([source, bug, family, check]) => ({ name: bug, bug, family, check, args: SOURCES[source] })),
  ...Object.entries(SOURCES).map(([source, args]) => ({ name: `twin-${source}`, args })),
  ...examples,
];

/** Why a report is not what the case calls for, or `undefined` if it is. */
export function shortfallOf({ bug, family, check }, { findings, untried }) {
  const found = findings.map((finding) => `${finding.check} in ${finding.trial}`).join(", ");
  if (!bug)
    return found ? `a false finding: ${found}` : untried.length > 0 ? "the budget ran out" : undefined;
  const isCaught = findings.some(
    (finding) =>
      finding.check === check && [finding.trial, ...finding.alsoIn].some((id) => id.split(":")[0] === family),
  );
  return isCaught ? undefined : `"${check}" did not fail under ${family}; found ${found || "nothing"}`;
}
