/** Collecting garbage early, in steps or in parallel shortens pauses, and costs CPU. */
export const LAZY_GC_FLAGS = ["--initial-old-space-size=512", "--single-threaded-gc", "--no-incremental-marking"];

/** Most tests load Pi or the extension afresh and drop it within a second, before optimised code has paid for itself. */
export const NO_OPTIMISER_FLAGS = ["--no-opt", "--no-maglev", "--no-wasm-dynamic-tiering", "--no-wasm-tier-up"];

/** For a Node that the bed starts. Scripts such as the benchmark get Node as users have it. */
export const CHILD_FLAGS = process.env.VITEST ? [...LAZY_GC_FLAGS, ...NO_OPTIMISER_FLAGS] : [];
