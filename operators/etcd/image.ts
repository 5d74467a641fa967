/** Backups and restores run in Pods of their own, so no data passes through the operator. */
export const image = { scripts: { backup: "./tasks/backup.ts", seed: "./tasks/seed.ts" } };
