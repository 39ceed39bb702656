/**
 * V8 is tuned for code that runs for long, on spare cores. Tests load Pi and the extension afresh and drop them within a
 * second, so optimising that code and collecting garbage early or in parallel cost more CPU than they save.
 */
export const SHORT_RUN_FLAGS = [
	"--no-opt",
	"--no-maglev",
	"--initial-old-space-size=512",
	"--single-threaded-gc",
	"--no-incremental-marking",
];

/** For a Node that the bed starts. Scripts such as the benchmark get Node as users have it. */
export const CHILD_FLAGS = process.env.VITEST ? SHORT_RUN_FLAGS : [];
