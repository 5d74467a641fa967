import { loadOperator } from "../load/load.ts";
import { parseRunFlags } from "../run-flags/index.ts";
import { serve } from "../serve.ts";

export async function run(path: string, args: readonly string[]): Promise<void> {
  const settings = parseRunFlags(args);
  await serve(await loadOperator(path), settings);
}
