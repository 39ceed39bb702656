import { defineConfig } from "vitest/config";

export default defineConfig({
	test: {
		include: ["test/**/*.test.ts"],
		// End-to-end tests start the real Pi, which is slow on a busy machine.
		testTimeout: 90_000,
		hookTimeout: 90_000,
		env: { PI_OFFLINE: "1" },
	},
});
