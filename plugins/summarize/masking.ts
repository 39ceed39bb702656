import type { Api, Message, Model } from "@earendil-works/pi-ai";
import { Type } from "typebox";
import { definePlugin, isVirtual, type Run } from "../../src/index.ts";
import { summarizerOf } from "../../src/kit/index.ts";
import { type Edit, editJson, masker } from "./masking/masker.ts";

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

function isForeign(model: Model<Api> | undefined, run: Run): boolean {
	return model !== undefined && (isVirtual(model) || model.provider !== run.session.model?.provider);
}

/** Masks credentials in what is sent to a provider other than the session's, which has seen them already. */
export default definePlugin({
	name: "masking",
	skippable: true,
	options: Type.Object({
		always: Type.Boolean({ default: false, description: "Also mask new text that goes to the session's provider." }),
	}),
	apply(hooks, { always }) {
		// An excerpt can end inside a secret, and the part that is left would pass the check of the request.
		hooks.excerpt.before(async (items, run) => {
			// Without rungs, as in `project-state`, the items are sent to nobody.
			const isWanted = isForeign(summarizerOf(run)?.model, run) || (always && (await run.rungs()).length > 0);
			return isWanted ? run.shared(masker).maskSpan(items, run) : items;
		});

		// After every tap, since one of them can add text or send the call to another provider.
		hooks.request.after(async (request, run) => {
			if (!always && !isForeign(request.model, run)) return request;
			const { context } = request;
			const cachedMessages = isForeign(request.model, run) ? 0 : (request.cachedMessages ?? 0);
			const { systemPrompt, tools } = context;
			// The system prompt precedes the cached messages: it was sent with them, and a change would miss the cache.
			const isPromptNew = systemPrompt !== undefined && cachedMessages === 0;
			if (cachedMessages === 0) await run.shared(masker).readSpan(run);
			return run.shared(masker).mask((edit) => ({
				...request,
				context: {
					...context,
					...(isPromptNew && { systemPrompt: edit(systemPrompt) }),
					...(tools && cachedMessages === 0 && { tools: editJson(tools, edit) }),
					messages: context.messages.map((message, at) => (at < cachedMessages ? message : editMessage(message, edit))),
				},
			}));
		});
	},
});
