// What `why` and `plan` share: the formats of their output.
import { jsonLine } from "../../runtime/log.ts";
import { writeYaml } from "../../wire/yaml.ts";
import type { ConnectFlags } from "../connect.ts";
import { oneOf } from "../flags.ts";
import { print } from "../terminal.ts";

export interface CommonFlags extends ConnectFlags {
  readonly output: string;
}

/** Checks the flag, and gives what prints a result: as `lines` for people, or whole as JSON or YAML. */
export function printerFor({ output }: CommonFlags): (result: object, lines: () => string[]) => void {
  const format = oneOf("--output", output, ["text", "json", "yaml"]);
  return (result, lines) => {
    if (format === "text") for (const line of lines()) print(line);
    else if (format === "json") process.stdout.write(jsonLine(result, 2));
    else process.stdout.write(writeYaml([result]));
  };
}
