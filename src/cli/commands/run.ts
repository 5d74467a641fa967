import { endCompiler } from "../load/compile.ts";
import { loadOperator } from "../load/load.ts";
import { parseRunFlags } from "../run-flags/index.ts";
import { serve } from "../serve.ts";

export async function run(path: string, args: readonly string[]): Promise<void> {
  const settings = parseRunFlags(args);
  const operator = await loadOperator(path).finally(endCompiler);
  await serve(operator, settings);
}
