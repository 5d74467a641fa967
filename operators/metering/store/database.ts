// The two databases, behind the little that the store needs. Both speak PostgreSQL's dialect.

/** Values come back as text. */
export type Query = (sql: string, values?: readonly string[]) => Promise<(string | null)[][]>;

export interface Database {
  readonly engine: "duckdb" | "postgres";
  /** Each has a snapshot of its own. */
  transaction<T>(work: (query: Query) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

async function within<T>(query: Query, begin: string, work: (query: Query) => Promise<T>): Promise<T> {
  await query(begin);
  try {
    const result = await work(query);
    await query("commit");
    return result;
  } catch (error) {
    await query("rollback").catch(() => {});
    throw error;
  }
}

export async function openEmbedded(file: string): Promise<Database> {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const options = {
    memory_limit: "512MB",
    autoinstall_known_extensions: "false",
    autoload_known_extensions: "false",
  };
  const instance = await DuckDBInstance.create(file, options);
  return {
    engine: "duckdb",
    async transaction(work) {
      const connection = await instance.connect();
      const query: Query = async (sql, values) =>
        (await connection.runAndReadAll(sql, values && [...values]))
          .getRows()
          .map((row) => row.map((value) => (value === null ? null : String(value))));
      return within(query, "begin", work).finally(() => connection.closeSync());
    },
    close: async () => instance.closeSync(),
  };
}

export async function openPostgres(url: string): Promise<Database> {
  const { default: pg } = await import("pg");
  if (!URL.canParse(url.trim()) || !/^\s*postgres(ql)?:/.test(url))
    throw new Error("The Secret holds no URL such as postgresql://user:password@host/database.");
  const address = new URL(url.trim());
  // So that sslmode means what it does to psql.
  address.searchParams.set("uselibpqcompat", "true");
  const pool = new pg.Pool({
    connectionString: address.href,
    max: 4,
    connectionTimeoutMillis: 10_000,
    query_timeout: 300_000,
    keepAlive: true,
    types: { getTypeParser: () => String },
  });
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  return {
    engine: "postgres",
    async transaction(work) {
      const client = await pool.connect();
      const query: Query = async (text, values) =>
        (await client.query({ text, values: values && [...values], rowMode: "array" })).rows;
      try {
        const result = await within(query, "begin isolation level repeatable read", work);
        client.release();
        return result;
      } catch (error) {
        // It may lead to a server that is no longer the primary.
        client.release(true);
        throw error;
      }
    },
    close: () => pool.end(),
  };
}
