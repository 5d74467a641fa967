import { program } from "../../dist/cli/program/root.js";

/** A line for each command, argument and flag. */
export function commandReport(command = program([]), above = "") {
  const path = `${above}${command.name()}`;
  const details = ({ argChoices, defaultValue, mandatory }) =>
    [
      argChoices?.join("|"),
      defaultValue !== undefined && `default=${JSON.stringify(defaultValue)}`,
      mandatory && "required",
    ].filter(Boolean);
  const argumentOf = (each) =>
    `${each.required ? "<" : "["}${each.name()}${each.variadic ? "..." : ""}${each.required ? ">" : "]"}`;
  return [
    [path, ...command.registeredArguments.map(argumentOf)].join(" "),
    ...command.options.map((each) => [path, each.flags, ...details(each)].join(" ")).sort(),
    ...command.commands.flatMap((each) => commandReport(each, `${path} `)),
  ];
}
