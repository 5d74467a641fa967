import type { Command } from "commander";

/** The command that makes an operator's image. */
export function declareBuilding(_root: Command): void {}
