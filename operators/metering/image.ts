/** The meter runs in a Pod of its own, beside its volume. Only it loads a database's driver. */
export const image = { scripts: { meter: "./meter/main.ts" }, packages: ["@duckdb/node-api", "pg"] };
