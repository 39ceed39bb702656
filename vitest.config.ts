import { defineConfig } from "vitest/config";
import { SHORT_RUN_FLAGS } from "./test/bed/node-flags.ts";

/** In a process that has run for long, V8 stops optimising patterns, and greedy ones then overflow its stack sooner. */
const HUGE_INPUTS = ["test/properties/linear-time.test.ts"];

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
		// Every Pi that a test starts loads the bundle, as after an install.
		globalSetup: "scripts/bundle.js",
		setupFiles: "test/bed/between-files.ts",
		// Starting git costs more the more memory the worker holds, and V8 would let garbage grow to a gigabyte.
		execArgv: [...SHORT_RUN_FLAGS, "--heap-growing-percent=100"],
		// End-to-end tests start the real Pi, which is slow on a busy machine.
		testTimeout: 90_000,
		hookTimeout: 90_000,
		// On Linux, huge pages halve what it costs the worker to start a process.
		env: { PI_OFFLINE: "1", GLIBC_TUNABLES: "glibc.malloc.hugetlb=1" },
		projects: [
			{
				extends: true,
				// Importing Pi takes longer than most files' tests, so a worker does it once for all its files.
				test: { name: "shared", include: ["test/**/*.test.ts"], exclude: HUGE_INPUTS, isolate: false },
			},
			{ extends: true, test: { name: "slow-patterns", include: HUGE_INPUTS, execArgv: ["--no-regexp-optimization"] } },
		],
	},
});
