// What the benchmark's two commands share: their flags, and how they end.
import { Command, InvalidArgumentError } from "commander";

/** Parses the arguments with the flags that `declare` adds. A wrong call exits with 2. */
export function flagsOf(name, description, declare) {
  const command = new Command(name).description(description);
  command.exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2));
  const flags = declare(command).parse().opts();
  if (process.platform !== "linux") command.error("error: This reads /proc, so run it on Linux.");
  return flags;
}

export function numberWithin(least, most, { whole = false } = {}) {
  return (text) => {
    const value = Number(text);
    if (value >= least && value <= most && (!whole || Number.isInteger(value))) return value;
    throw new InvalidArgumentError(`Give a ${whole ? "whole " : ""}number from ${least} to ${most}.`);
  };
}

export function someOf(names) {
  return (text) => {
    const given = text === "none" ? [] : text.split(",");
    if (given.every((name) => names.includes(name))) return given;
    throw new InvalidArgumentError(`Choose from ${names.join(", ")}, with commas between.`);
  };
}
