import { clampThinkingLevel, modelsAreEqual } from "@earendil-works/pi-ai";
import { definePlugin, type Failure, type Run, type Rung, type RungInput, shortLine } from "../../src/index.ts";
import {
	findModel,
	learn,
	refusesQuotedThinking,
	summarizerOf,
	type Target,
	transcriptPrompt,
	withoutThinking,
} from "../../src/kit/index.ts";

const FIRST_RUNG = "transcript";
const LAST_RUNG = "transcript, session model";
const REMEMBERED_MS = 24 * 3600_000;

/** The server took the request, and then the model declined it. */
function isDeclined({ kind, status, message }: Failure): boolean {
	return kind === "rejected" && (status === 200 || /reasoning.extraction|duplicating model outputs/i.test(message));
}

function scopeOf({ isLast }: RungInput, { trigger }: Run): string {
	if (isLast && trigger.handsOff) return "Cover the transcript above.";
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
			const isRefused = wasRefused || run.failures.some(isDeclined) || refusesQuotedThinking(model, run);
			const items = isRefused ? withoutThinking(stretch.items) : stretch.items;
			const partial = isLast ? undefined : stretch;
			const prompt = await transcriptPrompt(run, { items, previous, scope: scopeOf(input, run), partial });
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
				...(differs ? [rung(LAST_RUNG, { model, thinkingLevel: "off" }, run)] : []),
			];
		});
		hooks.summarize.after(({ source }, { failures, host, items, session, warn }) => {
			const denial = source === LAST_RUNG && failures.find(({ kind }) => kind === "denied");
			if (denial) {
				const cause = `${denial.model} refused (${shortLine(denial.message, 200)})`;
				warn(`${cause}, so the session's model wrote the summary. See /login or /compaction-model.`);
			}
			const declined = failures.find((failure) => failure.attempt === FIRST_RUNG && isDeclined(failure));
			const model = declined?.model && findModel(session.models, declined.model);
			if (host && model && withoutThinking(items).length < items.length)
				learn(host.pi, model, { refusesQuotedThinking: true, until: Date.now() + REMEMBERED_MS });
		});
	},
});
