/** The helper runs beside each server, in the server's own image. */
export const image = { scripts: { config: "./tasks/main.ts" } };
