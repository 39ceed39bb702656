import type { ExtensionAPI, InputEvent } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { definePlugin, textOf } from "../../src/index.ts";
import { attribution, authorship, markSentByExtension } from "../../src/kit/index.ts";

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

/** Tells the user's words from others': an answer through a question tool is theirs, and an extension's text is not. */
export default definePlugin({
	name: "authorship",
	skippable: true,
	options: Type.Object({
		questionTools: Type.Array(Type.String({ minLength: 1 }), {
			default: [],
			description: "More tools whose result is the user's answer, beside the built-in list.",
		}),
		extensionsRelayUser: Type.Boolean({
			default: false,
			description: "Counts what extensions send as the user's words, for a chat bridge that relays a person.",
		}),
	}),
	apply(hooks, { questionTools, extensionsRelayUser }) {
		hooks.provide(authorship, () => ({
			questionTools: [...authorship().questionTools, ...questionTools],
			extensionsRelayUser,
		}));
		hooks.connect.tap(recordSources);
		hooks.dedupe.before((items, run) => items.map(attribution(run)));
	},
});
