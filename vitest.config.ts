import { defineConfig } from "vitest/config";
import { LAZY_GC_FLAGS, NO_OPTIMISER_FLAGS } from "./test/bed/node-flags.ts";

/** In a process that has run for long, V8 stops optimising patterns, and greedy ones then overflow its stack sooner. */
const HUGE_INPUTS = ["test/properties/stack-depth.test.ts"];
/** These mostly call the source, which a worker loads once, so there the optimiser pays. */
const WITHOUT_SESSIONS = ["test/{plugins,properties,src}/**/*.test.ts"];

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
		execArgv: [...LAZY_GC_FLAGS, "--heap-growing-percent=100"],
		// End-to-end tests start the real Pi, which is slow on a busy machine.
		testTimeout: 90_000,
		hookTimeout: 90_000,
		// On Linux, huge pages halve what it costs the worker to start a process.
		env: { PI_OFFLINE: "1", GLIBC_TUNABLES: "glibc.malloc.hugetlb=1" },
		projects: [
			// Importing Pi takes longer than most files' tests, so a worker does it once for all its files.
			{
				extends: true,
				test: {
					name: "sessions",
					include: ["test/**/*.test.ts"],
					exclude: WITHOUT_SESSIONS,
					isolate: false,
					execArgv: NO_OPTIMISER_FLAGS,
				},
			},
			{ extends: true, test: { name: "source", include: WITHOUT_SESSIONS, exclude: HUGE_INPUTS, isolate: false } },
			{ extends: true, test: { name: "slow-patterns", include: HUGE_INPUTS, execArgv: ["--no-regexp-optimization"] } },
		],
	},
});
