import { isDeepStrictEqual } from "node:util";
import { validation } from "setpoint";
import { ServiceAccount } from "setpoint/kinds";
import { Installation } from "./installation.ts";

/** The manager lends its account's rights to whoever writes the spec, so they must have those rights already. */
export const installationAdmission = validation(Installation, {
  authorizes: true,
  async validate({ metadata: { namespace }, spec }, ctx) {
    if (isDeepStrictEqual(spec, ctx.old?.spec)) return;
    const name = spec.serviceAccountName;
    if (ctx.user.username === `system:serviceaccount:${namespace}:${name}`) return;
    if (await ctx.userMay({ verb: "impersonate", kind: ServiceAccount, name })) return;
    ctx.deny(
      `${ctx.user.username} may not impersonate the ServiceAccount ${namespace}/${name}, which this Installation acts as: name an account that you may, or ask an administrator.`,
    );
  },
});
