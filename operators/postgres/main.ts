// Runs in PostgreSQL's own image. Each part is loaded only when asked for, since the server runs "wal" for each segment.
const [command = "", ...args] = process.argv.slice(2);

const COMMANDS: Record<string, () => Promise<unknown>> = {
  wal: async () => (await import("./archive/wal-command.ts")).walCommand(args),
  instance: async () => (await import("./agent/agent.ts")).runAgent(args),
  backup: async () => (await import("./tasks/backup.ts")).backUp(),
  drill: async () => (await import("./tasks/drill.ts")).drill(),
  "lend-programs": async () => (await import("./tasks/old-programs.ts")).lendPrograms(),
  upgrade: async () => (await import("./tasks/upgrade.ts")).upgrade(),
};

const run = COMMANDS[command];
if (!run) throw new Error(`Give one of ${Object.keys(COMMANDS).join(", ")}.`);
await run();
