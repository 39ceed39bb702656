import { defineConfig } from "vitest/config";

export default defineConfig({
	// Examples import the package by its name, which would otherwise lead to the last build.
	resolve: {
		alias: [
			{
				find: /^pi-compaction-pipeline(\/kit|\/library|\/testing)?$/,
				replacement: `${import.meta.dirname}/src$1/index.ts`,
			},
		],
	},
	test: {
		include: ["test/**/*.test.ts"],
		// Every Pi that a test starts loads the bundle, as after an install.
		globalSetup: "scripts/bundle.js",
		// Importing Pi takes longer than most files' tests, so a worker does it once for all its files.
		isolate: false,
		// Starting git costs more the more memory the worker holds, and V8 would let garbage grow to a gigabyte.
		execArgv: ["--heap-growing-percent=50"],
		setupFiles: "test/bed/between-files.ts",
		// End-to-end tests start the real Pi, which is slow on a busy machine.
		testTimeout: 90_000,
		hookTimeout: 90_000,
		env: { PI_OFFLINE: "1" },
	},
});
