// The table's rows: which workload measures each, which peers take part, and the targets.
// A target compares Setpoint's figure `of` with a `peer`'s, or with its own figure `to`, or stands alone.
const GO = "controller-runtime";

export const ROWS = {
  converge: {
    workload: "widget",
    peers: [GO, "kopf", "client-node", "bare"],
    title: (count) => `Converge ${count(5000)} Widgets`,
    targets: [
      { label: "Writes an object", of: "writesEach", atMost: 2 },
      { label: "Wall time", of: "seconds", unit: "s", peer: GO, atMost: 1.05 },
      { label: "CPU", of: "cpuSeconds", unit: "s", peer: GO, atMost: 1 },
      { label: "CPU", of: "cpuSeconds", unit: "s", peer: "kopf", atMost: 1 / 3 },
      { label: "CPU", of: "cpuSeconds", unit: "s", peer: "client-node", atMost: 1 / 3 },
      { label: "Peak RSS", of: "peakMiB", unit: "MiB", peer: "bare", atMost: 1.5 },
      { label: "Peak RSS", of: "peakMiB", unit: "MiB", peer: GO },
    ],
  },
  restart: {
    workload: "widget",
    peers: [GO],
    title: (count) => `Restart with those ${count(5000)}`,
    targets: [
      { label: "Writes", of: "writes", atMost: 0 },
      { label: "Start to a fresh edit served", of: "seconds", unit: "s", peer: GO, atMost: 1 },
    ],
  },
  edits: {
    workload: "widget",
    peers: [GO],
    title: (count) => `${count(6000)} edits, 100 a second`,
    targets: [
      { label: "p99 from edit to status", of: "p99Milliseconds", unit: "ms", peer: GO, atMost: 1.1 },
      { label: "RSS at the end", of: "lateMiB", unit: "MiB", to: ["earlyMiB", "earlier"], atMost: 1.1 },
    ],
  },
  pods: {
    workload: "pods",
    peers: [GO],
    title: (count) => `Cache ${count(500, 100)} Pods`,
    targets: [
      { label: "Peak RSS", of: "peakMiB", unit: "MiB", peer: GO, atMost: 0.25 },
      { label: "Time to sync", of: "seconds", unit: "s", peer: GO, atMost: 2 },
    ],
  },
  idle: {
    workload: "idle",
    peers: [],
    title: () => "Idle, bundled",
    targets: [
      { label: "RSS", of: "rssMiB", unit: "MiB", to: ["nodeMiB", "bare Node"], atMost: 1.75 },
      {
        label: "First reconcile, less the sync",
        of: "startMilliseconds",
        unit: "ms",
        to: ["nodeMilliseconds", "`node -e 0`"],
        atMost: 5,
      },
    ],
  },
  scaling: {
    workload: "scaling",
    peers: [],
    title: (count) => `${count(500, 10)} to ${count(500, 100)} Widgets`,
    targets: [
      {
        label: "CPU an object",
        of: "large.cpuMilliseconds",
        unit: "ms",
        to: ["small.cpuMilliseconds", "at a tenth"],
        atMost: 1.2,
      },
      // A scan of the cache would take ten times as long.
      {
        label: "One `ctx.list`",
        of: "large.listMicroseconds",
        unit: "µs",
        to: ["small.listMicroseconds", "at a tenth"],
        atMost: 2,
      },
    ],
  },
  shards: {
    workload: "shards",
    peers: [],
    title: (count) => `Three shards, ${count(1500)} reconciles of 50 ms`,
    targets: [
      {
        label: "Throughput",
        of: "three.perSecond",
        unit: "a second",
        to: ["one.perSecond", "one replica"],
        atLeast: 2.5,
      },
    ],
  },
};

/** Turns a full-size count into this run's. */
export function scaledBy(scale) {
  return (count) => Math.max(2, Math.round(count * scale));
}
