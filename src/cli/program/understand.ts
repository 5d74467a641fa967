import type { Command } from "commander";

/** The commands for understanding an operator. */
export function declareUnderstanding(_root: Command): void {}
