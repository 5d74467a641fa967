import { expect, test } from "vitest";
import { controller, operator, resource, z } from "../../src/index.ts";
import { ConfigMap } from "../../src/kinds/index.ts";
import { verify } from "../../src/testing/index.ts";

const Memo = resource({
  group: "function.verify.example.com",
  version: "v1",
  kind: "Memo",
  spec: z.object({ text: z.string(), style: z.object({ bold: z.boolean().optional() }).optional() }),
});
const scenario = [
  [
    {
      apiVersion: Memo.apiVersion,
      kind: "Memo",
      metadata: { name: "a" },
      spec: { text: "hi", style: { bold: true } },
    },
  ],
];
const options = { scenario, patience: "3s" };
const LONG = { timeout: 400_000 };

function memos(data) {
  const reconcile = async ({ metadata: { name }, spec }, ctx) => {
    await ctx.apply(ConfigMap, { metadata: { name }, data: data({ text: spec.text }, ctx) });
  };
  return operator({ name: "memos", controllers: [controller(Memo, { owns: [ConfigMap], reconcile })] });
}

test("a correct operator passes every family of faults that applies to it", LONG, async () => {
  const { findings, trials, untried } = await verify(
    memos((spec) => spec),
    { ...options, budget: "6m" },
  );
  expect([findings, untried]).toEqual([[], []]);
  // It empties an object, which a plain apply cannot.
  expect(trials.find(({ id }) => id === "change:Memo:drop:spec.style.bold").outcome).toBe("passed");
  const fired = trials.filter(({ outcome }) => outcome !== "missed").map(({ id }) => id.split(":")[0]);
  expect([...new Set(fired)].sort().join(" ")).toBe(
    "change clean crash delay delete-child delete-parent edit-child lost-reply recreate refuse-409 refuse-429 refuse-500 relist restart unseen",
  );
});

test("a failure that does not replay is no finding", LONG, async () => {
  let spoil = false;
  const flaky = memos((spec) => (spoil ? { text: "spoilt" } : spec));
  const onTrial = (done) => {
    spoil = done === 0;
  };
  const { findings, trials } = await verify(flaky, { ...options, only: ["delete-child"], onTrial });
  expect([findings, trials.at(-1)]).toMatchObject([
    [],
    { id: "delete-child:ConfigMap-a", outcome: "unconfirmed" },
  ]);
});

test("an invariant's own words are in the finding", LONG, async () => {
  const invariants = { shouts: ({ list }) => expect(list(ConfigMap)[0].data.text).toBe("HI") };
  const { findings } = await verify(
    memos((spec) => spec),
    { ...options, invariants, only: ["clean"] },
  );
  expect(findings).toMatchObject([
    { check: "shouts", trial: "clean", message: expect.stringContaining("'hi' to be 'HI'") },
  ]);
});

test("what RBAC refuses to an account that the operator acts as is no finding", LONG, async () => {
  const refusals = [];
  const reconcile = async (_, ctx) => {
    await ctx
      .as("guest")
      .get(ConfigMap, "a")
      .catch(({ message }) => refusals.push(message));
  };
  const guests = controller(Memo, { impersonates: true, reconcile });
  const { findings } = await verify(operator({ name: "memos", controllers: [guests] }), {
    ...options,
    only: ["clean"],
  });
  expect([findings, refusals[0]]).toEqual([[], expect.stringMatching(/guest" cannot get resource/)]);
});

test("with its writes waived, an operator that never rests is still tried under faults", LONG, async () => {
  const restless = memos((spec, ctx) => {
    ctx.requeueAfter(1);
    return { ...spec, nonce: String(Math.random()) };
  });
  const waive = { "writes-stop": "It is a heartbeat." };
  const { findings, trials, masked } = await verify(restless, { ...options, waive, only: ["delete-child"] });
  expect([findings, masked]).toEqual([[], ["ConfigMap a: data.nonce"]]);
  expect(trials.map(({ outcome }) => outcome)).toEqual(["passed", "passed"]);
});
