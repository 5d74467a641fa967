// The test images. The nodes reach no registry, so Debian's builds stand in under the names that the samples use.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { writeProgramImage } from "../../dist/packaging/image/programs.js";
import { debianPrograms } from "../../dist/testing/programs/debian.js";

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

/** Writes each image's archive into the folder, and resolves to their paths. */
export async function buildImages(folder) {
  const debian = await debianPrograms({ packages: ["busybox-static", "nginx"] });
  const busybox = debian.path("busybox");
  const applets = execFileSync(busybox, ["--list"], { encoding: "utf8" }).split("\n");
  const shell = {
    programs: { "/bin/busybox": busybox },
    links: Object.fromEntries(
      applets.filter((name) => name && name !== "busybox").map((name) => [`/bin/${name}`, "busybox"]),
    ),
  };
  const images = {
    busybox: { ...shell, name: "busybox:1.37" },
    nginx: {
      ...shell,
      name: "nginx:1.29",
      programs: { ...shell.programs, "/usr/sbin/nginx": debian.path("nginx") },
      libraryPath: debian.libraryPath,
      files: { "/etc/nginx/nginx.conf": NGINX_CONF },
      entrypoint: ["/usr/sbin/nginx", "-e", "stderr"],
    },
  };
  const archives = [];
  for (const [name, image] of Object.entries(images)) {
    archives.push(join(folder, `${name}.tar`));
    await writeProgramImage(archives.at(-1), image);
  }
  return archives;
}
