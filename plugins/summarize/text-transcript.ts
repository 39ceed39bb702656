import { clampThinkingLevel, modelsAreEqual } from "@earendil-works/pi-ai";
import { definePlugin, type Run, type Rung, type RungInput } from "../../src/index.ts";
import { summarizerOf, type Target, transcriptPrompt } from "../../src/kit/index.ts";

const FIRST_RUNG = "transcript";

function scopeOf({ isLast }: RungInput): string {
	const rest = isLast
		? "Newer messages, which you cannot see, stay in the agent's context after it."
		: "It is one part of a longer session, whose later parts will be merged in afterwards.";
	return `Cover the transcript above. ${rest}`;
}

function rung(name: string, { model, thinkingLevel }: Target, run: Run): Rung {
	return {
		name,
		async build(input) {
			const { stretch, previous, isLast, failures } = input;
			// Some providers refuse a request that quotes their model's reasoning as text.
			const wasRefused = failures.some(
				({ kind, attempt }) => attempt === FIRST_RUNG && (kind === "rejected" || kind === "invalid"),
			);
			const items = wasRefused ? stretch.items.filter((item) => item.kind !== "thinking") : stretch.items;
			const partial = isLast ? undefined : stretch;
			const prompt = await transcriptPrompt(run, { items, previous, scope: scopeOf(input), partial });
			const content = `${prompt.material}\n\n${prompt.instruction}`;
			return {
				model,
				thinkingLevel: clampThinkingLevel(model, thinkingLevel),
				context: { systemPrompt: prompt.systemPrompt, messages: [{ role: "user", content, timestamp: Date.now() }] },
			};
		},
	};
}

/** The rungs that send the transcript as text: as configured, without thinking, and on the session's model. */
export default definePlugin({
	name: "text-transcript",
	apply(hooks) {
		hooks.attempts.tap((rungs, run) => {
			const target = summarizerOf(run);
			if (!target) return rungs;
			const { model } = run.session;
			const differs = model && !modelsAreEqual(model, target.model);
			return [
				...rungs,
				rung(FIRST_RUNG, target, run),
				rung("transcript, thinking off", { ...target, thinkingLevel: "off" }, run),
				...(differs ? [rung("transcript, session model", { model, thinkingLevel: "off" }, run)] : []),
			];
		});
	},
});
