import { existsSync, readdirSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { PACKAGE_ROOT } from "../package.ts";

/** The operators that come with this copy of Setpoint: the real path of each one's file, by name and in order. */
export function shippedOperators(): ReadonlyMap<string, string> {
  const folder = join(PACKAGE_ROOT, "operators");
  const names = existsSync(folder) ? readdirSync(folder).sort() : [];
  return new Map(
    names.flatMap((name) => {
      const file = join(folder, name, "operator.ts");
      return existsSync(file) ? [[name, realpathSync(file)]] : [];
    }),
  );
}

/** The file of a shipped operator, by its name or by that of its package, such as `etcd-operator`. */
export function shippedOperator(name: string): string | undefined {
  return shippedOperators().get(name.replace(/-operator$/, ""));
}
