import type { Message } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import { definePlugin } from "../../src/index.ts";
import { summarizerOf } from "../../src/kit/index.ts";
import { type Edit, editJson, isForeign, masker, NOTHING } from "./masking/masker.ts";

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

/** Masks the credentials that a request's provider has not seen, and would not get from the agent next. */
export default definePlugin({
	name: "masking",
	skippable: true,
	options: Type.Object({
		always: Type.Boolean({ default: false, description: "Also mask what the provider has seen, unless it is cached." }),
	}),
	apply(hooks, { always }) {
		// An excerpt can end inside a secret, and the part that is left would pass the check of the request.
		hooks.excerpt.before(async (items, run) => {
			const readers = [summarizerOf(run)?.model, run.session.model].filter((model) => model !== undefined);
			const spared = await Promise.all(readers.map((model) => run.shared(masker).sparedFor(model, run)));
			// Without rungs, as in `project-state`, the items are sent to nobody.
			if (always && (await run.rungs()).length > 0) spared.push(NOTHING);
			if (!spared.some(Boolean)) return items;
			return run.shared(masker).maskSpan(items, run, (secret) => spared.every((spares) => spares?.(secret) ?? true));
		});

		// After every tap, since one of them can add text or send the call to another provider.
		hooks.request.after(async (request, run) => {
			const spares = await run.shared(masker).sparedFor(request.model, run);
			if (!always && !spares) return request;
			const { context } = request;
			const cachedMessages = isForeign(request.model, run) ? 0 : (request.cachedMessages ?? 0);
			const { systemPrompt, tools } = context;
			// The system prompt precedes the cached messages: it was sent with them, and a change would miss the cache.
			const isPromptNew = systemPrompt !== undefined && cachedMessages === 0;
			if (spares || cachedMessages === 0) await run.shared(masker).read(run);
			const build = (edit: Edit): typeof request => ({
				...request,
				context: {
					...context,
					...(isPromptNew && { systemPrompt: edit(systemPrompt) }),
					...(tools && cachedMessages === 0 && { tools: editJson(tools, edit) }),
					messages: context.messages.map((message, at) => (at < cachedMessages ? message : editMessage(message, edit))),
				},
			});
			return run.shared(masker).mask(build, (!always && spares) || NOTHING);
		});
	},
});
