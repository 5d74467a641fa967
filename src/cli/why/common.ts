// What `why` and `plan` share: the choice of a cluster, and the formats of their output.
import type { Client } from "../../client/api.ts";
import { connect } from "../../client/index.ts";
import { jsonLine } from "../../runtime/log.ts";
import { writeYaml } from "../../wire/yaml.ts";
import { oneOf } from "../flags.ts";
import { print, UsageError } from "../terminal.ts";

export interface CommonFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly output: string;
}

/** Checks the flags, and gives what prints a result: as `lines` for people, or whole as JSON or YAML. */
export function printerFor({
  kubeconfig,
  context,
  output,
}: CommonFlags): (result: object, lines: () => string[]) => void {
  // An unset shell variable must not silently choose the current cluster.
  if (kubeconfig === "" || context === "")
    throw new UsageError("--kubeconfig and --context cannot be empty.");
  const format = oneOf("--output", output, ["text", "json", "yaml"]);
  return (result, lines) => {
    if (format === "text") for (const line of lines()) print(line);
    else if (format === "json") process.stdout.write(jsonLine(result, 2));
    else process.stdout.write(writeYaml([result]));
  };
}

export async function withClient<T>(
  { kubeconfig, context }: CommonFlags,
  work: (client: Client) => Promise<T>,
): Promise<T> {
  const client = await connect({ kubeconfig, context });
  try {
    return await work(client);
  } finally {
    client.close();
  }
}
