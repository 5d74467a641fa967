import { expect, test } from "vitest";
import { eventually } from "./wait.ts";

test("it repeats a check that throws or gives false or undefined, and returns what passes", async () => {
  const steps = [() => Promise.reject(new Error("not yet")), () => false, () => undefined, () => 0];
  expect(await eventually(() => steps.shift()?.())).toBe(0);
});

test("on timeout it throws the last failure itself, even if a later attempt hangs", async () => {
  const failure = new Error("last");
  let calls = 0;
  const check = () => (calls++ === 0 ? Promise.reject(failure) : new Promise(() => {}));
  await expect(eventually(check, { timeout: 30 })).rejects.toBe(failure);
});

test.each([
  [() => false, "still returned false"],
  [() => {}, "end it with `return true`"],
  [() => new Promise(() => {}), "never finished"],
])("a check that never passes is explained, at the caller's line (%#)", async (check, message) => {
  const error = await eventually<unknown>(check, { timeout: "10ms" }).catch((error) => error);
  expect(error).toMatchObject({
    message: expect.stringContaining(message),
    stack: expect.stringContaining("wait.test.ts"),
  });
});

test("a signal ends the wait with its reason", async () => {
  const abort = new AbortController();
  const waiting = eventually(() => false, { signal: abort.signal });
  abort.abort(new Error("enough"));
  await expect(waiting).rejects.toThrow("enough");
});
