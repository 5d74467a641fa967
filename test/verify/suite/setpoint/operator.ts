// A correct operator, unless BUG names one of the mistakes in it.
import { randomBytes } from "node:crypto";
import { controller, operator, resource, z } from "setpoint";
import { ConfigMap, ResourceQuota, Secret } from "setpoint/kinds";

const { BUG } = process.env;

export const Queue = resource({
  group: "verify.example.com",
  version: "v1",
  kind: "Queue",
  spec: z.object({ members: z.int().min(1).max(9), banner: z.string().optional() }),
  status: z.object({ seeded: z.boolean(), quorum: z.int(), banner: z.string(), checkedAt: z.string() }),
});

const passwords = new Map<string, string>();

const queues = controller(Queue, {
  owns: [ConfigMap, Secret],
  async reconcile({ metadata: { name, uid }, spec, status }, ctx) {
    const seed = () =>
      ctx.create(ConfigMap, { metadata: { name: `${name}-seed` }, data: { topics: "main" } });
    if (BUG !== "flag-before-act") await seed();
    else if (!status?.seeded) {
      ctx.status({ seeded: true });
      await ctx.persist();
      await seed();
    }

    const password = passwords.get(uid) ?? randomBytes(12).toString("hex");
    passwords.set(uid, password);
    const secret = { metadata: { name }, stringData: { password } };
    await (BUG === "password-in-memory" ? ctx.apply(Secret, secret) : ctx.create(Secret, secret));

    if (BUG === "undeclared-read" && spec.members > 3) await ctx.client.list(ResourceQuota);
    if (BUG === "throw-in-timer") setTimeout(() => ctx.log.info(spec.banner!.toUpperCase()));
    if (BUG === "heartbeat") {
      ctx.status({ checkedAt: new Date().toISOString() });
      ctx.requeueAfter("1s");
    }

    const quorum = BUG === "even-quorum" ? Math.ceil(spec.members / 2) : Math.floor(spec.members / 2) + 1;
    await ctx.apply(ConfigMap, { metadata: { name }, data: { quorum: String(quorum) } });
    ctx.status({
      seeded: true,
      quorum,
      banner: BUG === "sticky-status" ? spec.banner : (spec.banner ?? null),
    });
  },
});

export default operator({ name: "queue-operator", controllers: [queues] });
