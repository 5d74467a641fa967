import { expect, test } from "vitest";
import { parentPlaces } from "./cgroups.ts";
import { demandNodeSupport } from "./programs.ts";

const on = (files) => () => parentPlaces((path) => files[path] ?? "");
const v1 = (name, root = "/") =>
  `30 25 0:26 ${root} /sys/fs/cgroup/${name} rw shared:9 - cgroup cgroup rw,${name}`;
const V2 = "35 24 0:30 / /sys/fs/cgroup rw,nosuid shared:9 - cgroup2 cgroup2 rw,nsdelegate\n";

test("with cgroup v1, a cluster goes below the caller in each hierarchy, also in a container", () => {
  const places = on({
    "/proc/self/mountinfo": [v1("cpu,cpuacct"), v1("memory", "/docker/abc"), v1("pids"), v1("freezer")].join(
      "\n",
    ),
    "/proc/self/cgroup":
      "5:cpu,cpuacct:/user\n4:memory:/docker/abc\n3:pids:/a:b\n2:freezer:/\n1:rdma:/\n0::/\n",
  })();
  expect(places).toEqual([
    { controllers: "cpu,cpuacct", path: "/sys/fs/cgroup/cpu,cpuacct/user" },
    { controllers: "memory", path: "/sys/fs/cgroup/memory" },
    { controllers: "pids", path: "/sys/fs/cgroup/pids/a:b" },
    { controllers: "freezer", path: "/sys/fs/cgroup/freezer" },
  ]);
});

test("with cgroup v2, it goes below the nearest cgroup that hands on the controllers", () => {
  const files = {
    "/proc/self/mountinfo": V2,
    "/proc/self/cgroup": "0::/user.slice/user-0.slice/session-1.scope\n",
    "/sys/fs/cgroup/user.slice/user-0.slice/cgroup.subtree_control": "memory pids\n",
    "/sys/fs/cgroup/user.slice/cgroup.subtree_control": "cpu memory pids\n",
  };
  expect(on(files)()).toEqual([{ controllers: "", path: "/sys/fs/cgroup/user.slice" }]);
  expect(on({ "/proc/self/mountinfo": V2, "/proc/self/cgroup": "0::/\n" })).toThrow(
    "no cgroup here hands them on",
  );
});

test.each([
  [{ platform: "darwin", uid: 0 }, /^Nodes need Linux: .*kind or k3d/],
  [{ platform: "linux", uid: 1000 }, /^Nodes need root: use sudo/],
])("on %j, the error says what is missing", (host, message) => {
  expect(() => demandNodeSupport({ env: {} }, host)).toThrow(message);
});
