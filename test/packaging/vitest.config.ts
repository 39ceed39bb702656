import { defineConfig } from "vitest/config";

// These tests install packages, so they need the npm registry and take minutes. `npm test` leaves them out.
export default defineConfig({
	test: { include: ["test/packaging/*.install.ts"], testTimeout: 600_000, hookTimeout: 600_000 },
});
