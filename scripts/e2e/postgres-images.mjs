// conda-forge's PostgreSQL, with what the operator needs of the official image: the user 999, a shell and tar.
import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { programPath } from "../../dist/testing/index.js";

const VERSIONS = ["16.14", "18.4", "18.6"];
const PROGRAMS =
  "postgres initdb psql vacuumdb pg_basebackup pg_checksums pg_config pg_controldata pg_ctl pg_dump pg_dumpall pg_resetwal pg_restore pg_rewind pg_upgrade";
const DATA = [
  /^lib\/(plpgsql|dict_snowball|libpqwalreceiver|citext|pg_stat_statements)\.so$/,
  /^share\/([^/]+\.(sql|txt|bki|sample)$|timezonesets|tsearch_data|zoneinfo\/(UTC|Etc))/,
  /^share\/extension\/(plpgsql|citext|pg_stat_statements)\b/,
];
const LOCALE = "/usr/lib/locale/C.utf8";

function filesUnder(folder, isWanted = () => true) {
  return readdirSync(folder, { recursive: true })
    .filter((name) => isWanted(name) && statSync(join(folder, name)).isFile())
    .map((name) => [join(folder, name), readFileSync(join(folder, name))]);
}

export async function postgresImages(shell) {
  const homes = [];
  for (const version of VERSIONS)
    homes.push(
      dirname(
        dirname(realpathSync(await programPath({ program: "postgres", package: "postgresql", version }))),
      ),
    );
  const imageOf = (home) => {
    const [version] = /\d\S+/.exec(execFileSync(join(home, "bin/postgres"), ["--version"]));
    const programs = PROGRAMS.split(" ").map((name) => [join(home, "bin", name), join(home, "bin", name)]);
    // Unlike the official build, this one finds its files only where it was installed. So it keeps that path,
    // and the other versions' paths lead to where an upgrade puts the old programs.
    const others = homes.filter((other) => other !== home).map((other) => [other, `/old${other}`]);
    const files = [
      ...filesUnder(home, (name) => DATA.some((pattern) => pattern.test(name))),
      ...filesUnder(LOCALE),
    ];
    const image = {
      name: `postgres:${version}`,
      programs: { ...shell.programs, ...Object.fromEntries(programs) },
      links: { ...shell.links, ...Object.fromEntries(others) },
      files: {
        ...Object.fromEntries(files),
        "/etc/passwd": "postgres:x:999:999::/var/lib/postgresql:/bin/sh\n",
      },
      env: { PATH: `${home}/bin:/bin` },
    };
    return [`postgres-${version}`, image];
  };
  return Object.fromEntries(homes.map(imageOf));
}
