/** Environment variables. */
export type Environment = Readonly<Record<string, string | undefined>>;

/** The process's environment. Nothing else reads it: other code takes an `env` that defaults to this. */
export function environment(): Environment {
  return process.env;
}
