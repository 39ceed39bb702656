import type { ExtensionAPI, InputEvent } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { definePlugin, textOf } from "../../src/index.ts";
import { attribution, authorship, markAnswered, markSentByExtension, stringsIn } from "../../src/kit/index.ts";

/**
 * Takes the input that became `text` out of `waiting`. A template or a later extension may have changed the text, and
 * an input may never become a message. Where that leaves a doubt, nothing is returned, so the message is the user's.
 */
function takeInput(waiting: InputEvent[], text: string, opensRun: boolean): InputEvent | undefined {
	const started = opensRun ? waiting.filter(({ streamingBehavior }) => !streamingBehavior) : [];
	const exact = (input: InputEvent): boolean => input.text === text;
	const input =
		started.findLast(exact) ??
		started.at(-1) ??
		waiting.find(exact) ??
		(waiting.every(({ source }) => source === "extension") ? waiting[0] : undefined);
	if (input) waiting.splice(waiting.indexOf(input), 1);
	return input;
}

/** Pi names the source in the `input` event alone, and stores nothing of it. */
function recordSources(pi: ExtensionAPI): void {
	let waiting: InputEvent[] = [];
	let opensRun = false;
	pi.on("input", (input) => void waiting.push(input));
	pi.on("before_agent_start", () => {
		opensRun = true;
	});
	pi.on("message_end", ({ message }) => {
		if (message.role === "user" && takeInput(waiting, textOf(message), opensRun)?.source === "extension") {
			markSentByExtension(pi, message);
		}
		if (message.role === "user" || message.role === "assistant") opensRun = false;
	});
	pi.on("agent_settled", (_event, ctx) => {
		if (!ctx.hasPendingMessages()) waiting = [];
	});
}

/** A dialog can also ask for permission to run a tool, so it must show the call's own question. */
function recordAnswers(pi: ExtensionAPI): void {
	const running = new Map<string, unknown>();
	const bare = (text: string): string => text.replace(/^\P{L}*/u, "").trim();
	pi.on("tool_call", ({ toolCallId, input }) => void running.set(toolCallId, input));
	pi.on("tool_execution_end", ({ toolCallId }) => void running.delete(toolCallId));
	pi.on("ui_prompt_start", ({ kind, title = "" }) => {
		const field = kind === "confirm" ? /^questions?$/ : /^(?:questions?|prompt|message|text|title)$/;
		for (const [id, input] of running) {
			const isShown = stringsIn(input).some(
				([key, text]) => field.test(key) && bare(text) && bare(title).startsWith(bare(text)),
			);
			if (isShown && running.delete(id)) markAnswered(pi, id);
		}
	});
}

/** Tells the user's words from others': an answer through a question tool is theirs, and an extension's text is not. */
export default definePlugin({
	name: "authorship",
	skippable: true,
	options: Type.Object({
		questionTools: Type.Array(Type.String({ minLength: 1 }), {
			default: [],
			description: "Tools whose result is the user's answer, though nothing in the session shows that.",
		}),
		extensionsRelayUser: Type.Boolean({
			default: false,
			description: "Counts what extensions send as the user's words, for a chat bridge that relays a person.",
		}),
	}),
	apply(hooks, { questionTools, extensionsRelayUser }) {
		hooks.provide(authorship, () => ({ questionTools, extensionsRelayUser }));
		hooks.connect.tap(recordSources);
		hooks.connect.tap(recordAnswers);
		hooks.dedupe.before((items, run) => items.map(attribution(run)));
	},
});
