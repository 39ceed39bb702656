import { afterAll, vi } from "vitest";

// A worker goes on to further files, which must not inherit a moved clock, a spy or a stub.
afterAll(() => {
	vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
});
