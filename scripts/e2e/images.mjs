// The test images. The nodes reach no registry, so Debian's and conda-forge's builds stand in under the names that the samples use.
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeProgramImage } from "../../dist/packaging/image/programs.js";
import { programPath } from "../../dist/testing/index.js";
import { debianPrograms } from "../../dist/testing/programs/debian.js";
import { postgresImages } from "./postgres-images.mjs";

const NGINX_CONF = `daemon off;
user nobody nobody;
pid /tmp/nginx.pid;
events {}
http {
  access_log /dev/stdout;
  ${["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path /tmp/${use};`).join("\n  ")}
  server {
    listen 80;
    return 200 "Hello from $hostname\\n";
  }
}
`;

const REGISTRY_CONF = JSON.stringify({
  version: "0.1",
  storage: { filesystem: { rootdirectory: "/tmp/registry" } },
  http: { addr: ":5000" },
});

const WEED = { program: "weed", package: "seaweedfs", version: "4.18", versionArgs: ["version"] };

/** Laid out as the official ones are: the programs in /usr/local/bin, and no shell. */
async function etcdImages() {
  const packages = ["etcd-server", "etcd-client"];
  const folders = [
    await programPath({ program: "etcd", package: "etcd", version: "3.4.16", versionArgs: ["--version"] }),
    (await debianPrograms({ packages, suite: "bookworm" })).path("etcd"),
    (await debianPrograms({ packages, suite: "trixie" })).path("etcd"),
  ].map((etcd) => dirname(etcd));
  return Object.fromEntries(
    folders.map((folder) => {
      const [version] = /\d\S+/.exec(execFileSync(join(folder, "etcd"), ["--version"], { encoding: "utf8" }));
      const names = ["etcd", "etcdctl", "etcdutl"].filter((name) => existsSync(join(folder, name)));
      const programs = Object.fromEntries(
        names.map((name) => [`/usr/local/bin/${name}`, join(folder, name)]),
      );
      return [`etcd-${version}`, { name: `gcr.io/etcd-development/etcd:v${version}`, programs }];
    }),
  );
}

/** Laid out as the official ones are: the programs in /bin, beside busybox. */
async function monitoringImages(shell) {
  const images = {};
  for (const suite of ["bookworm", "trixie"]) {
    const packages = ["prometheus", ...(suite === "trixie" ? ["promtool"] : []), "prometheus-alertmanager"];
    const debian = await debianPrograms({ packages, suite });
    // Debian's Alertmanager reads from files the templates that the official one has built in.
    const templates = ["default", "email"].map((name) => `/usr/share/prometheus/alertmanager/${name}.tmpl`);
    const files = Object.fromEntries(templates.map((path) => [path, readFileSync(join(debian.root, path))]));
    for (const [app, program, tool] of [
      ["prometheus", "prometheus", "promtool"],
      ["alertmanager", "prometheus-alertmanager", "amtool"],
    ]) {
      const [version] = /\d[\d.]+/.exec(
        execFileSync(debian.path(program), ["--version"], { encoding: "utf8" }),
      );
      images[`${app}-${version}`] = {
        ...shell,
        name: `quay.io/prometheus/${app}:v${version}`,
        programs: {
          ...shell.programs,
          [`/bin/${app}`]: debian.path(program),
          [`/bin/${tool}`]: debian.path(tool),
        },
        files,
        entrypoint: [`/bin/${app}`],
      };
    }
  }
  return images;
}

async function basics() {
  const debian = await debianPrograms({ packages: ["busybox-static", "docker-registry", "nginx"] });
  const busybox = debian.path("busybox");
  const applets = execFileSync(busybox, ["--list"], { encoding: "utf8" }).split("\n");
  const shell = {
    programs: { "/bin/busybox": busybox },
    links: Object.fromEntries(
      applets.filter((name) => name && name !== "busybox").map((name) => [`/bin/${name}`, "busybox"]),
    ),
  };
  return { debian, shell, busybox: { ...shell, name: "busybox:1.37" } };
}

/** Writes busybox's archive alone into the folder, and gives its path. */
export async function buildBusybox(folder) {
  const archive = join(folder, "busybox.tar");
  await writeProgramImage(archive, (await basics()).busybox);
  return archive;
}

/** Writes each image's archive into the folder, and hands it to `use`. */
export async function buildImages(folder, use) {
  const { debian, shell, busybox } = await basics();
  const images = {
    busybox,
    nginx: {
      ...shell,
      name: "nginx:1.29",
      programs: { ...shell.programs, "/usr/sbin/nginx": debian.path("nginx") },
      libraryPath: debian.libraryPath,
      files: { "/etc/nginx/nginx.conf": NGINX_CONF },
      entrypoint: ["/usr/sbin/nginx", "-e", "stderr"],
    },
    registry: {
      name: "registry:2",
      programs: { "/bin/registry": debian.path("docker-registry") },
      files: { "/etc/registry.yml": REGISTRY_CONF },
      entrypoint: ["/bin/registry", "serve", "/etc/registry.yml"],
    },
    ...(await etcdImages()),
    ...(await monitoringImages(shell)),
    ...(await postgresImages(shell)),
    seaweedfs: { name: "chrislusf/seaweedfs:4.18", programs: { "/usr/bin/weed": await programPath(WEED) } },
  };
  for (const [name, image] of Object.entries(images)) {
    const archive = join(folder, `${name}.tar`);
    await writeProgramImage(archive, image);
    await use(archive);
  }
}
