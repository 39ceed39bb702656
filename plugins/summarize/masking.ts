import type { Api, Message, Model } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import { definePlugin, isVirtual, type Run } from "../../src/index.ts";
import { maskEach } from "../shared/secrets.ts";
import { summarizerOf } from "../shared/summarizer.ts";

/** Gives the text to put in place of `text`. `key` is the name that it has in a tool's arguments. */
type Edit = (text: string, key?: string) => string;

function editJson<Value>(value: Value, edit: Edit, key?: string): Value {
	if (typeof value === "string") return edit(value, key) as Value;
	if (Array.isArray(value)) return value.map((element) => editJson(element, edit, key)) as Value;
	if (typeof value !== "object" || value === null) return value;
	return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, editJson(field, edit, name)])) as Value;
}

function editMessage(original: Message, edit: Edit): Message {
	const hasSections = original.role === "system" && original.sections;
	const message = hasSections ? { ...original, sections: editJson(original.sections, edit) } : original;
	if (typeof message.content === "string") return { ...message, content: edit(message.content) } as Message;
	const content = message.content.map((block) => {
		if (block.type === "text") return { ...block, text: edit(block.text) };
		if (block.type === "toolCall") return { ...block, arguments: editJson(block.arguments, edit) };
		// A provider refuses thinking that no longer matches its signature.
		const isUnsigned = block.type === "thinking" && !block.thinkingSignature && !block.redacted;
		return isUnsigned ? { ...block, thinking: edit(block.thinking) } : block;
	});
	return { ...message, content } as Message;
}

/** Calls `build` twice: to learn its texts, so that they are masked in one batch, and to put the masked ones in. */
async function masked<Result>(build: (edit: Edit) => Result): Promise<Result> {
	const texts: string[] = [];
	// The value of `{ "password": "…" }` is known as a secret by its key alone.
	const labelFor = (text: string, key?: string): string =>
		/^[\w-]{1,200}$/.test(key ?? "") && !/["\n]/.test(text) ? `${key}: "` : "";
	build((text, key) => {
		texts.push(labelFor(text, key) + text);
		return text;
	});
	const results = (await maskEach(texts)).values();
	return build((text, key) => {
		const [result = "", label] = [results.next().value, labelFor(text, key)];
		return result.startsWith(label) ? result.slice(label.length) : result;
	});
}

function isForeign(model: Model<Api> | undefined, run: Run): boolean {
	return model !== undefined && (isVirtual(model) || model.provider !== run.session.model?.provider);
}

/** Masks credentials in what is sent to a provider other than the session's, which has seen them already. */
export default definePlugin({
	name: "masking",
	options: Type.Object({
		always: Type.Boolean({ default: false, description: "Also mask new text that goes to the session's provider." }),
	}),
	apply(hooks, { always }) {
		// An excerpt can end inside a secret, and the part that is left would pass the check of the request.
		hooks.excerpt.before(async (items, run) => {
			// Without rungs, as in `project-state`, the items are sent to nobody.
			const isWanted = isForeign(summarizerOf(run)?.model, run) || (always && (await run.rungs()).length > 0);
			if (!isWanted) return items;
			return masked((edit) =>
				items.map(({ tool, ...item }) => ({
					...item,
					text: edit(item.text),
					...(tool && { tool: { ...tool, arguments: editJson(tool.arguments, edit) } }),
				})),
			);
		});

		// After every tap, since one of them can add text or send the call to another provider.
		hooks.request.after(async (request, run) => {
			if (!always && !isForeign(request.model, run)) return request;
			const { context } = request;
			const cachedMessages = isForeign(request.model, run) ? 0 : (request.cachedMessages ?? 0);
			const { systemPrompt } = context;
			// The system prompt precedes the cached messages: it was sent with them, and a change would miss the cache.
			const isPromptNew = systemPrompt !== undefined && cachedMessages === 0;
			return masked((edit) => ({
				...request,
				context: {
					...context,
					...(isPromptNew && { systemPrompt: edit(systemPrompt) }),
					messages: context.messages.map((message, at) => (at < cachedMessages ? message : editMessage(message, edit))),
				},
			}));
		});
	},
});
