import type { Context } from "../runtime/context.ts";
import type { Kind } from "../schema/kind.ts";

/** The `ctx` of any controller that owns these kinds. */
export type Owning<K extends Kind> = Pick<Context<Kind, K>, "apply" | "create" | "children" | "client">;
