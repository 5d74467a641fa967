// The bundle is minified, so a profile of it is of little use until its frames name the source again.
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { PACKAGE_ROOT } from "../../dist/cli/package.js";
import { BENCH } from "./contenders.mjs";

const TOP = 20;

export function profileFlags(folder) {
  return ["--cpu-prof", `--cpu-prof-dir=${folder}`];
}

/** Names the profiles that V8 has just written `<name>-1.cpuprofile` and so on, and summarises each. */
export function finishProfiles(folder, name, script) {
  const map = new SourceMap(JSON.parse(readFileSync(`${script}.map`, "utf8")));
  const fresh = readdirSync(folder).filter((file) => /^CPU\..*\.cpuprofile$/.test(file));
  return fresh.sort().map((file, at) => {
    const path = join(folder, `${name}-${at + 1}.cpuprofile`);
    renameSync(join(folder, file), path);
    const profile = JSON.parse(readFileSync(path, "utf8"));
    for (const { callFrame } of profile.nodes)
      if (callFrame.url === pathToFileURL(script).href) restore(callFrame, map);
    writeFileSync(path, JSON.stringify(profile));
    return `${path}\n${summary(profile)}`;
  });
}

/** A function's position has no name in the map, so it is called after the line that it starts on. */
function restore(frame, map) {
  const { originalSource, originalLine } = map.findEntry(frame.lineNumber, frame.columnNumber);
  if (!originalSource) return;
  const place = originalSource.replace("file:///", "");
  const file = place.startsWith("node_modules/")
    ? join(PACKAGE_ROOT, place.replace("node_modules/setpoint/", ""))
    : join(BENCH, place.replace(/^app\//, ""));
  Object.assign(frame, { url: file.replace(PACKAGE_ROOT, ""), lineNumber: originalLine, columnNumber: 0 });
  if (frame.functionName.length > 3 || !/\.[jt]s$/.test(file)) return;
  frame.functionName = readFileSync(file, "utf8").split("\n")[originalLine].trim().slice(0, 60);
}

function summary({ nodes, samples }) {
  const frames = new Map(nodes.map(({ id, callFrame }) => [id, callFrame]));
  const busy = samples.map((id) => frames.get(id)).filter(({ functionName }) => functionName !== "(idle)");
  const top = (title, keyOf) => {
    const counts = new Map();
    for (const frame of busy) counts.set(keyOf(frame), (counts.get(keyOf(frame)) ?? 0) + 1);
    const sorted = [...counts].sort((a, b) => b[1] - a[1]).slice(0, TOP);
    return [
      title,
      ...sorted.map(([key, count]) => `${((100 * count) / busy.length).toFixed(1).padStart(6)}%  ${key}`),
    ];
  };
  return [
    ...top("Self time of the main thread, by function", ({ functionName, url, lineNumber }) =>
      url ? `${url}:${lineNumber + 1}  ${functionName}` : functionName,
    ),
    ...top("By file", ({ functionName, url }) => url || functionName),
  ].join("\n");
}
