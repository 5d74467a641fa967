/** A flag, as both `parseArgs` and the help text need it. */
export interface Flag {
  readonly type: "string" | "boolean";
  readonly short?: string;
  readonly multiple?: boolean;
  /** What the help calls its value. */
  readonly value?: string;
  readonly help: string;
}

/** What was given for a table of flags. */
export type Given<Table extends Record<string, Flag>> = {
  readonly [Name in keyof Table]?: Table[Name] extends { type: "boolean" }
    ? boolean
    : Table[Name] extends { multiple: true }
      ? string[]
      : string;
};
