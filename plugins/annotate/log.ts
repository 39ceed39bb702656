import { Type } from "typebox";
import { definePlugin, type Run } from "../../src/index.ts";
import { afterSections, brief, loggedParts } from "../../src/kit/index.ts";
import { takeLogs } from "./log/answer.ts";
import { makeUpForMissing } from "./log/missing.ts";
import { briefBesideLog, logInstruction } from "./log/prompt.ts";
import { renderLog } from "./log/render.ts";

/** In a smaller window the share shrinks too, since the system prompt and the kept messages take more of it. */
const SMALL = { window: 48_000, share: 0.1 };
const ROOMY = { window: 64_000, share: 0.15 };
/** 32,000 tokens. */
const MOST_CHARS = 128_000;
/** Its legend and a line or two. */
const LEAST_CHARS = 600;

function shareOf(window: number): number {
	if (window <= SMALL.window) return (SMALL.share * window) / SMALL.window;
	const rise = Math.min(1, (window - SMALL.window) / (ROOMY.window - SMALL.window));
	return SMALL.share + rise * (ROOMY.share - SMALL.share);
}

/** Has the summarizer log what it replaces, and keeps each log word for word: a summary of a summary forgets. */
export default definePlugin({
	name: "log",
	options: Type.Object({
		maxChars: Type.Optional(
			Type.Integer({
				minimum: 1000,
				description: "The most that the log takes of a checkpoint. Unless set, 32,000 tokens.",
			}),
		),
	}),
	apply(hooks, { maxChars }) {
		const needs = ({ room, session }: Run): number =>
			room(shareOf(session.model?.contextWindow || Infinity), maxChars ?? MOST_CHARS / session.tokenRatio);
		const isLogged = ({ trigger }: Run): boolean => trigger.reason !== "branch";
		hooks.provide(brief, (run) => (isLogged(run) ? briefBesideLog(run, needs(run)) : brief(run)));
		hooks.provide(afterSections, (run) => [
			...run.shared(afterSections),
			...(isLogged(run) ? [logInstruction(run, needs(run))] : []),
		]);
		hooks.collect.tap(makeUpForMissing);
		takeLogs(hooks);

		hooks.section(
			{ id: "log", title: "Log", rank: 30, needs, least: LEAST_CHARS, whole: true, carried: true },
			(run, room) => {
				const { span, session, draft } = run;
				const text = draft.data?.log;
				const own = text && typeof text === "string" ? { firstEntryId: span.messages[0]?.entryId, text } : undefined;
				if (own) run.record({ log: { v: 1, ...own } });
				if (text === "") {
					run.record({ log: { v: 1, isMissing: true } });
					run.warn(
						"This part has no log: the summarizer wrote none when asked twice, or a plugin removed it. /smart-compaction redo asks again.",
					);
				}
				return renderLog(loggedParts(session.branch, { firstKeptEntryId: span.firstKeptEntryId, ...own }), room);
			},
		);
	},
});
