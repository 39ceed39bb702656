import type { Message } from "@earendil-works/pi-ai";
import {
	type CompactionPlan,
	type CompactOptions,
	compactSession,
	type PlannedRequest,
	planCompaction,
	SessionError,
} from "../../library/index.ts";
import { textOf } from "../../session/messages.ts";
import { formatCost, formatCount, formatDuration } from "../../text/format.ts";
import { defineCommand, JSON_FLAG, PRESET_FLAG, tokenCount } from "../command.ts";
import { findSession, SESSION_ARGUMENT } from "../find-session.ts";
import { honourProxy } from "../proxy.ts";
import { print, printJson, showProgress, tell } from "../terminal.ts";

/** A message that is more than text, such as a tool call, is shown as JSON. */
function contentOf(message: Message): string {
	const { role, content, timestamp: _, ...more } = message;
	const isText = typeof content === "string" || content.every(({ type }) => type === "text");
	return isText && Object.keys(more).length === 0 ? textOf(message) : JSON.stringify({ content, ...more }, null, 2);
}

function renderRequest(request: PlannedRequest, index: number, all: readonly PlannedRequest[]): string {
	const { model, thinkingLevel, maxOutputTokens, inputTokens, cost, context } = request;
	const sizes = `about ${formatCount(inputTokens)} tokens in, at most ${formatCount(maxOutputTokens)} out`;
	return [
		`=== Request ${index + 1} of ${all.length} · ${model} · thinking ${thinkingLevel} · ${sizes} · ${formatCost(cost)} ===`,
		...(context.systemPrompt ? [`--- system ---\n${context.systemPrompt}`] : []),
		...(context.tools ? [`--- tools ---\n${JSON.stringify(context.tools, null, 2)}`] : []),
		...context.messages.map((message) => `--- ${message.role} ---\n${contentOf(message)}`),
	].join("\n\n");
}

function renderPlan({ requests, cost, maxCost }: CompactionPlan): string {
	const count = `${requests.length} request${requests.length === 1 ? "" : "s"}`;
	const ceiling = maxCost > cost ? `, or ${formatCost(maxCost)} if every answer reaches its output limit` : "";
	const total = `Dry run, nothing was sent: ${count}, estimated cost ${formatCost(cost)}${ceiling}.`;
	return [...requests.map(renderRequest), total].join("\n\n");
}

export default defineCommand({
	argument: SESSION_ARGUMENT,
	flags: {
		preset: PRESET_FLAG,
		model: { value: "provider/id", help: "The summarizer, from Pi's own models and logins" },
		"session-model": { value: "provider/id", help: "Switch the session to this model first, as /model does" },
		instructions: { value: "text", help: "What the summary should attend to, as after /compact" },
		"keep-recent": { value: "tokens", help: "How much of the newest conversation stays as it is" },
		"context-window": { value: "tokens", help: "The window of the session's model, if Pi does not know it" },
		cwd: { value: "dir", help: "The project, in place of the one that the session names" },
		out: { value: "file", help: "Create a new session file that Pi can resume" },
		"dry-run": { help: "Send nothing; print the requests and their estimated cost" },
		json: JSON_FLAG,
	},
	async run(argument, flags, signal) {
		const path = await findSession(argument);
		const { preset, model, instructions, cwd, out, json } = flags;
		const options: CompactOptions = {
			settings: { preset, model },
			sessionModel: flags["session-model"],
			keepRecentTokens: tokenCount("keep-recent", flags["keep-recent"]),
			contextWindow: tokenCount("context-window", flags["context-window"]),
			onWarning: tell,
			...{ instructions, cwd, signal },
		};
		if (flags["dry-run"]) {
			if (out !== undefined) throw new SessionError("input", "A dry run writes nothing. Leave out --out or --dry-run.");
			const plan = await planCompaction(path, options);
			return json ? printJson(plan) : print(renderPlan(plan));
		}
		honourProxy();
		const result = await compactSession(path, { ...options, out, onProgress: showProgress });
		if (json) printJson(result);
		else print(result.summary);
		const sizes = `${formatCount(result.tokensBefore)} → ${formatCount(result.tokensAfter)} tokens`;
		tell(
			`\nCompacted ${sizes} · ${result.writtenBy} · ${formatDuration(result.durationMs)} · ${formatCost(result.cost)}`,
		);
		if (out !== undefined) tell(`Wrote ${out}. Resume it with pi --session.`);
	},
});
