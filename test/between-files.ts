import { afterAll, vi } from "vitest";

// A worker runs one file after another, so that it loads and warms Setpoint once.
afterAll(() => {
  vi.unstubAllEnvs();
  vi.useRealTimers();
  vi.restoreAllMocks();
});
