import fc from "fast-check";
import { expect, test } from "vitest";
import { Mirror } from "./mirror.ts";
import { Store } from "./store.ts";
import { hasReached } from "./version.ts";

const object = (name, version, uid = name) => ({
  apiVersion: "v1",
  kind: "X",
  metadata: { name, uid, resourceVersion: String(version) },
});

function replace(mirror, objects, version, sentAt = mirror.now()) {
  const listed = new Store(mirror.store);
  for (const each of objects) listed.set(each.metadata.name, each);
  mirror.replace(listed, version, sentAt);
  listed.clear();
}

function mirrorOf(version, ...objects) {
  const changes = [];
  const mirror = new Mirror(({ type, object }) => changes.push(`${type} ${object.metadata.uid}`));
  replace(mirror, [...objects], String(version));
  return { mirror, changes, version: (key) => mirror.store.get(key)?.metadata.resourceVersion };
}

test("versions are ordered as numbers of any width, and opaque ones only by equality", () => {
  expect(hasReached("100", "99")).toBe(true);
  expect(hasReached("90071992547409920", "90071992547409921")).toBe(false);
  expect([hasReached("b", "a"), hasReached("a", "a"), hasReached("010", "9")]).toEqual([false, true, false]);
});

test("a relist reports what vanished, changed or was recreated, and nothing else", () => {
  const { mirror, changes } = mirrorOf(4, object("a", 1), object("b", 2), object("c", 3), object("d", 4));
  replace(mirror, [object("b", 5), object("c", 6, "c2"), object("d", 4)], "6");
  expect(changes).toEqual(["deleted a", "changed b", "deleted c", "created c2"]);
});

test("a list that was sent after a write overrides it, even with older versions", () => {
  const { mirror, version } = mirrorOf(50, object("a", 50), object("b", 40));
  mirror.learn(object("a", 60), true);
  mirror.forget("b", "b");
  replace(mirror, [object("a", 7), object("b", 8)], "9");
  expect([version("a"), version("b")]).toEqual(["7", "8"]);
});

test("a relist says when readers may have seen states that it cannot show", () => {
  const changes = [];
  const mirror = new Mirror(({ object, overlaid }) => changes.push([object.metadata.name, overlaid]));
  replace(mirror, [object("a", 1), object("b", 2)], "2");
  mirror.learn(object("a", 3), true);
  replace(mirror, [object("a", 3), object("b", 4)], "4");
  expect(changes).toEqual([
    ["a", true],
    ["b", false],
  ]);
});

test("an opaque version is held until its event or a bookmark", () => {
  const { mirror, changes, version } = mirrorOf("x", object("a", "x"));
  mirror.learn(object("a", "z"), true);
  mirror.event("MODIFIED", object("a", "y"));
  expect(version("a")).toBe("z");
  mirror.advance("w");
  expect([version("a"), changes]).toEqual(["y", ["changed a", "changed a"]]);
});

test("under any delays, it never shows less than a reply did, and ends as the server, with readers told", () => {
  const step = fc.tuple(
    fc.constantFrom(
      "put",
      "put",
      "remove",
      "ourPut",
      "ourPut",
      "ourRemove",
      "reply",
      "event",
      "event",
      "list",
      "listed",
    ),
    fc.constantFrom("a", "b"),
  );
  const property = fc.property(fc.array(step, { maxLength: 60, size: "max" }), (steps) => {
    const server = new Map();
    const history = [];
    const [replies, floor, gone, lastRead] = [[], new Map(), new Set(), new Map()];
    let delivered = 0;
    let list;
    const mirror = new Mirror(({ object }) => lastRead.delete(object.metadata.name));
    replace(mirror, [], "1");

    const write = (name, removing, ours) => {
      const before = server.get(name);
      if (removing && !before) return;
      const version = history.length + 2;
      const next = object(name, version, before?.metadata.uid ?? `${name}${version}`);
      if (removing) server.delete(name);
      else server.set(name, next);
      history.push([removing ? "DELETED" : before ? "MODIFIED" : "ADDED", next]);
      if (ours) replies.push([removing, next]);
    };
    const acts = {
      put: (name) => write(name, false, false),
      remove: (name) => write(name, true, false),
      ourPut: (name) => write(name, false, true),
      ourRemove: (name) => write(name, true, true),
      reply(which) {
        if (replies.length === 0) return;
        const [removed, reply] = which === "a" ? replies.shift() : replies.pop();
        const { name, uid, resourceVersion } = reply.metadata;
        if (removed) {
          mirror.forget(name, uid);
          gone.add(uid);
        } else {
          mirror.learn(reply, true);
          floor.set(name, Math.max(floor.get(name) ?? 0, Number(resourceVersion)));
        }
      },
      event: () => !list && delivered < history.length && mirror.event(...history[delivered++]),
      list() {
        list ??= [new Map(server), history.length, mirror.now()];
      },
      listed() {
        if (!list) return;
        delivered = list[1];
        replace(mirror, list[0].values(), String(delivered + 1), list[2]);
        list = undefined;
      },
    };
    const act = (what, name) => {
      acts[what](name);
      for (const key of ["a", "b"]) {
        const shown = mirror.store.get(key)?.metadata;
        if (shown)
          expect(Number(shown.resourceVersion) >= (floor.get(key) ?? 0) && !gone.has(shown.uid)).toBe(true);
        // A reader reads again only when it is told of a change.
        if (!lastRead.has(key)) lastRead.set(key, shown?.resourceVersion);
      }
    };
    for (const [what, name] of steps) act(what, name);
    act("listed");
    while (delivered < history.length) act("event");
    while (replies.length > 0) act("reply", "a");
    for (const key of ["a", "b"]) {
      expect(mirror.store.get(key)).toEqual(server.get(key));
      expect(lastRead.get(key)).toBe(server.get(key)?.metadata.resourceVersion);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
