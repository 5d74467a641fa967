/** One script is the agent and every task, so that a Pod copies one helper. */
export const image = { scripts: { agent: "./main.ts" } };
