// Renders saved rows as Markdown.
import { ROWS, scaledBy } from "./rows.mjs";
import { median, ratios, spread } from "./statistics.mjs";

const HEAD = ["Workload", "Measure", "Setpoint", "Compared with", "Ratio", "Target", "Result"];

export function render(results) {
  const lines = [HEAD, HEAD.map(() => "---"), ...results.flatMap(linesOf)];
  const settings = new Map();
  for (const { row, runs, setting } of results) {
    const text = `rounds: ${runs.setpoint.length}; ${Object.entries(setting)
      .map((pair) => pair.join(": "))
      .join("; ")}`;
    settings.set(text, [...(settings.get(text) ?? []), row]);
  }
  const notes = [...settings].map(([text, rows]) => `For ${rows.join(", ")}: ${text}.`);
  return [lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n"), ...notes].join("\n\n");
}

function linesOf({ row, scale, runs }) {
  const { title, targets } = ROWS[row];
  const count = (full, times = 1) => (scaledBy(scale)(full) * times).toLocaleString("en");
  return targets.map((target, at) => [at === 0 ? title(count) : "", target.label, ...cellsOf(target, runs)]);
}

function cellsOf({ of, unit, peer, to, atMost, atLeast }, runs) {
  const series = (who, path) =>
    runs[who].map((run) => path.split(".").reduce((value, key) => value[key], run));
  const ours = series("setpoint", of);
  const bound = atLeast ?? atMost;
  const target =
    bound === undefined ? "" : `${atLeast ? "≥" : "≤"} ${Number(bound.toFixed(2))}${peer || to ? "×" : ""}`;
  const verdict = (value) => {
    if (bound === undefined) return "";
    return (atLeast ? value >= bound : value <= bound) ? "met" : "**lost**";
  };
  // A count of requests must hold in every round.
  if (!peer && !to) return [shown(ours, unit, 2), "", "", target, verdict(Math.max(...ours))];
  if (peer && !runs[peer]) return [shown(ours, unit), `${peer}: not run`, "", target, ""];
  const theirs = peer ? series(peer, of) : series("setpoint", to[0]);
  const each = ratios(ours, theirs);
  const other = `${peer ?? to[1]}: ${shown(theirs, unit)}`;
  return [shown(ours, unit), other, shown(each, "×", 2), target, verdict(median(each))];
}

/** The median, then the least and the most if they differ. */
function shown(values, unit = "", decimals) {
  const all = spread(values);
  const digits = decimals ?? (all.median >= 100 ? 0 : all.median >= 10 ? 1 : 2);
  const [middle, least, most] = [all.median, all.least, all.most].map((value) => value.toFixed(digits));
  return `${middle}${/^[a-zµ]/i.test(unit) ? " " : ""}${unit}${least === most ? "" : ` (${least}–${most})`}`;
}
