import fc from "fast-check";
import { expect, test } from "vitest";
import { dueOf, ended, noted, runningOf, started } from "./schedule.ts";

const USES = {
  deploy: ["IMAGE", "NODES"],
  update: ["IMAGE", "NODES"],
  upgrade: ["NODES"],
  scale: ["NODES"],
  backup: ["FILE"],
  restore: ["FROM"],
  cleanup: [],
};
const TRIGGERS = { IMAGE: undefined, NODES: "scale", FILE: "backup", FROM: "restore" };

/** An instance and its controller, with no cluster. */
function world(plans = Object.keys(USES)) {
  const values = { IMAGE: "0", NODES: "0", FILE: "0", FROM: "0" };
  const self = {
    values,
    version: "1",
    text: "",
    request: undefined,
    deleting: false,
    schedule: {},
    starts: [],
    wanted: () => ({
      version: self.version,
      plans: new Map(plans.map((name) => [name, { hash: self.text, uses: USES[name] }])),
      parameters: Object.entries(values).map(([name, hash]) => ({ name, hash, trigger: TRIGGERS[name] })),
      request: self.request,
      deleting: self.deleting,
    }),
    reconcile() {
      self.schedule = noted(JSON.parse(JSON.stringify(self.schedule)), self.wanted());
      const due = dueOf(self.schedule, self.wanted());
      if (!due) return undefined;
      self.schedule = started(self.schedule, self.wanted(), { ...due, strategy: "serial", phases: [] });
      self.starts.push({ ...due, values: { ...values }, version: self.version, token: self.request?.token });
      return due.plan;
    },
    end(state) {
      self.schedule = ended(self.schedule, self.wanted(), { state, time: "" });
    },
    /** Completes every plan that comes due, and gives their names. */
    settle() {
      const names = [];
      for (let turn = 0; turn < 20; turn++) {
        self.reconcile();
        const running = runningOf(self.schedule);
        if (!running) return names;
        names.push(running.plan);
        self.end("COMPLETE");
      }
      throw new Error(`It never rests: ${names.join(" ")}`);
    },
  };
  return self;
}

function installed(plans) {
  const it = world(plans);
  expect(it.settle()).toEqual(["deploy"]);
  return it;
}

test.each([
  [["deploy"], "deploy", "deploy"],
  [["deploy", "update"], "update", "update"],
  [["deploy", "upgrade"], "deploy", "upgrade"],
  [["deploy", "update", "upgrade"], "update", "upgrade"],
])("with the plans %j, an edit runs %s and a new version %s", (plans, onEdit, onVersion) => {
  const it = installed(plans);
  it.values.IMAGE = "1";
  expect(it.settle()).toEqual([onEdit]);
  it.text = "edited";
  expect(it.settle()).toEqual([onEdit]);
  Object.assign(it, { version: "2", text: "new" });
  expect(it.settle()).toEqual([onVersion]);
});

test("an edit restarts a stuck installation only if deploy uses the parameter", () => {
  const it = world();
  it.reconcile();
  it.values.FILE = "1";
  expect(it.reconcile()).toBeUndefined();
  it.values.IMAGE = "1";
  expect(it.reconcile()).toBe("deploy");
  expect(it.settle()).toEqual(["deploy", "backup"]);
});

test("a restore that waits behind a backup does not run once that has failed", () => {
  const it = installed();
  Object.assign(it.values, { FILE: "1", FROM: "1" });
  expect(it.reconcile()).toBe("backup");
  it.end("FATAL_ERROR");
  expect(it.settle()).toEqual([]);
  it.values.FILE = "2";
  expect(it.settle()).toEqual(["backup", "restore"]);
  expect(it.schedule.failures).toEqual([]);
});

test("after a failed installation only deploy may be requested, and after a failed upgrade any plan", () => {
  const it = world();
  it.reconcile();
  it.end("FATAL_ERROR");
  it.request = { plan: "restore", token: "1" };
  expect(it.settle()).toEqual([]);
  it.request = { plan: "deploy", token: "2" };
  expect(it.settle()).toEqual(["deploy"]);
  it.version = "2";
  it.reconcile();
  it.end("CANCELLED");
  it.request = { plan: "restore", token: "3" };
  expect(it.settle()).toEqual(["restore"]);
  expect(it.schedule.failures).toMatchObject([{ plan: "upgrade" }]);
  it.version = "1";
  expect(it.settle()).toEqual(["upgrade"]);
  expect(it.schedule.failures).toEqual([]);
});

const events = fc.array(
  fc.oneof(
    fc.tuple(fc.constant("edit"), fc.constantFrom(...Object.keys(TRIGGERS)), fc.constantFrom("0", "1", "2")),
    fc.tuple(fc.constant("version"), fc.constantFrom("1", "2")),
    fc.tuple(fc.constant("request"), fc.constantFrom("deploy", "backup", "restore", undefined)),
    fc.tuple(fc.constant("end"), fc.constantFrom("COMPLETE", "COMPLETE", "FATAL_ERROR", "CANCELLED")),
    { arbitrary: fc.constant(["reconcile"]), weight: 3 },
  ),
  { maxLength: 40, size: "max" },
);

function play(history, check = () => {}) {
  const it = world();
  for (const [index, [event, what, value]] of history.entries()) {
    if (event === "edit") it.values[what] = value;
    if (event === "version") it.version = what;
    if (event === "request") it.request = what && { plan: what, token: String(index) };
    if (event !== "reconcile" && event !== "end") continue;
    const running = runningOf(it.schedule)?.plan;
    const plan = it.reconcile();
    if (running && plan) check(running, it.starts.at(-1));
    if (event === "end") it.end(what);
  }
  return it;
}
const forAll = (check) => fc.assert(fc.property(events, check), { seed: 1, numRuns: 400 });

test("a backup or a restore is never cut short by another plan, or run without a cause", () =>
  forAll((history) => {
    const it = play(history, (running, { plan }) => {
      if (running === "backup" || running === "restore") expect(plan).toBe(running);
    });
    it.settle();
    const tokens = it.starts.filter(({ cause }) => cause === "request").map(({ token }) => token);
    expect(tokens).toEqual([...new Set(tokens)]);
    let from = it.starts[0].values.FROM;
    for (const { cause, values } of it.starts.filter(({ plan }) => plan === "restore")) {
      if (cause !== "request") expect(values.FROM).not.toBe(from);
      from = values.FROM;
    }
    expect(it.starts[0]).toMatchObject({ plan: "deploy", cause: "install" });
  }));

test("an instance comes to rest, and then either reports a failure or lacks nothing", () =>
  forAll((history) => {
    const it = play(history);
    it.settle();
    expect(noted(it.schedule, it.wanted())).toEqual(it.schedule);
    if (it.schedule.failures.length > 0) return;
    for (const name of ["IMAGE", "NODES"])
      expect(it.starts.findLast(({ plan }) => USES[plan].includes(name)).values[name]).toBe(it.values[name]);
    expect(it.schedule).toMatchObject({ version: it.version });
    expect(it.schedule.owed).toBeUndefined();
    if (it.request)
      expect(it.starts).toContainEqual(expect.objectContaining({ ...it.request, cause: "request" }));
  }));

test("whatever went before, deletion runs cleanup at once, and nothing else", () =>
  forAll((history) => {
    const it = play([["reconcile"], ...history]);
    it.deleting = true;
    expect(it.settle()).toEqual(["cleanup"]);
  }));
