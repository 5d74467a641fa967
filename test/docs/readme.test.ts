import { readFileSync } from "node:fs";
import { expect, test } from "vitest";

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");

test("the README's operator is the example that the other tests run", () => {
  expect(/```ts\n([^]*?)```/.exec(read("README.md"))?.[1]).toBe(read("examples/website/operator.ts"));
});
