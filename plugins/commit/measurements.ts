import { definePlugin } from "../../src/index.ts";
import { renderTranscript } from "../../src/kit/index.ts";

function sum(sizes: readonly number[]): number {
	return sizes.reduce((total, size) => total + size, 0);
}

/** Records in `details` how large the history, its transcript and the checkpoint were, and what it took. */
export default definePlugin({
	name: "measurements",
	apply(hooks) {
		hooks.dedupe.before((items, run) => {
			run.record({ sourceChars: sum(items.map(({ text }) => text.length)), stretches: 1 });
		});
		hooks.summarize.before((_stretches, run) => {
			run.record({ serializedChars: sum(run.stretches.map(({ items }) => renderTranscript(items).length)) });
		});
		hooks.commit.after((checkpoint, run) => ({
			...checkpoint,
			details: {
				...checkpoint.details,
				summaryChars: checkpoint.summary.length,
				attempts: run.attempts,
				durationMs: run.elapsedMs,
			},
		}));
	},
});
