import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { CompilerState, Extractor, ExtractorConfig } from "@microsoft/api-extractor";

const compilerOptions = {
  module: "nodenext",
  target: "es2023",
  lib: ["esnext"],
  types: ["node"],
  skipLibCheck: true,
};

/** The declarations of each import path, and the exports that lack a doc comment. */
export function exportReports() {
  const entries = extract().map(({ name, report }) => ({ name, all: declarationsIn(report) }));
  const exported = entries.flatMap(({ all }) => all.filter(({ isExported }) => isExported));
  // By its text, since a private type may have the name of another path's export.
  const plain = ({ text }) => text.replace(/^export /, "").replace(/(?<=\w)_\d+\b/g, "");
  const known = new Set(exported.map(plain));
  const kinds = new Set(entries.find(({ name }) => name === "kinds").all.map(({ name }) => name));
  // A name that clashes gets a number.
  const isHidden = (each) => !known.has(plain(each)) && !kinds.has(each.name.replace(/_\d+$/, ""));
  // Namespaces only list names.
  const hidden = entries.flatMap(({ all }) =>
    all.filter((each) => isHidden(each) && !each.text.startsWith("declare namespace ")),
  );
  const reports = {
    "referenced.txt": [...new Set(hidden.map(({ text }) => text))].sort((a, b) => (a < b ? -1 : 1)),
  };
  for (const { name, all } of entries) {
    // The built-in kinds' fields are Kubernetes' own, and generated from its schema.
    const lines = all
      .filter(({ isExported }) => isExported)
      .map((each) => (name === "kinds" ? each.name : each.text));
    reports[`${name}.txt`] = [...new Set(lines)];
  }
  return {
    reports,
    undocumented: [...new Set(exported.filter(({ isBare }) => isBare).map(({ name }) => name))],
  };
}

function declarationsIn(report) {
  return report
    .replaceAll(/^```\w*$/gm, "")
    .split(/\n\n+/)
    .flatMap((block) => {
      const text = block.replaceAll(/^ *\/\/.*\n?/gm, "").trim();
      const name =
        /^(?:export )?(?:declare )?(?:abstract )?(?:(?:interface|type|class|function|const|namespace) |\{ )(\w+)/.exec(
          text,
        )?.[1];
      const isExported =
        /^(export |declare namespace field )/.test(text) || report.includes(`\nexport { ${name} `);
      return name ? { name, text, isExported, isBare: block.startsWith("// @public (undocumented)") } : [];
    });
}

function extract() {
  const { exports } = JSON.parse(readFileSync("package.json", "utf8"));
  // In the project, so that its packages resolve.
  const folder = mkdtempSync(resolve(".surface-"));
  const entries = Object.entries(exports)
    .filter(([, file]) => file.endsWith(".js"))
    .map(([path, file]) => ({
      name: path.slice(2) || "setpoint",
      types: join(folder, file.replace(/js$/, "d.ts")),
    }));
  const configOf = ({ name, types }) =>
    ExtractorConfig.prepare({
      packageJsonFullPath: resolve("package.json"),
      configObject: {
        projectFolder: resolve("."),
        mainEntryPointFilePath: types,
        newlineKind: "lf",
        compiler: { overrideTsconfig: { compilerOptions, files: [types] } },
        apiReport: {
          enabled: true,
          reportFileName: name,
          reportFolder: folder,
          reportTempFolder: join(folder, "temp"),
          includeForgottenExports: true,
        },
      },
    });
  try {
    // API Extractor cannot follow `export * as` into a package, so it reads a copy that names zod's own export.
    cpSync("dist", join(folder, "dist"), { recursive: true, filter: (path) => !/\.(js|map)$/.test(path) });
    const main = join(folder, "dist/index.d.ts");
    writeFileSync(main, readFileSync(main, "utf8").replace("export * as z ", "export { z } "));
    const compilerState = CompilerState.create(configOf(entries[0]), {
      additionalEntryPoints: entries.map(({ types }) => types),
    });
    return entries.map((entry) => {
      const messageCallback = (message) => (message.handled = true);
      Extractor.invoke(configOf(entry), { localBuild: true, compilerState, messageCallback });
      return { name: entry.name, report: readFileSync(join(folder, `${entry.name}.api.md`), "utf8") };
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}
