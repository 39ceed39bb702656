import { errorBody, leadingBlocks, promptTokens, roleOf, splitSystem, tokenDetails } from "./openai.ts";
import type { Dialect, Message } from "./types.ts";
import { blockOf, imagesOf, message, textOf } from "./wire.ts";

function readMessage(item): Message {
	const text = textOf(item.content);
	if (item.role === "tool") return message("tool", { toolResults: [{ id: item.tool_call_id, text }] });
	return message(roleOf(item.role), {
		text,
		images: imagesOf(item.content),
		thinking: item.reasoning_content ? [{ text: item.reasoning_content }] : [],
		toolCalls: (item.tool_calls ?? []).map((call) => ({
			id: call.id,
			name: call.function.name,
			args: JSON.parse(call.function.arguments),
		})),
	});
}

export const completions: Dialect = {
	api: "openai-completions",
	path: "/chat/completions",

	parse(body) {
		const all = body.messages.map(readMessage);
		return {
			...splitSystem(all),
			tools: (body.tools ?? []).map((tool) => tool.function.name),
			thinking: body.reasoning_effort,
			maxTokens: body.max_completion_tokens ?? body.max_tokens,
			toolChoice: body.tool_choice,
			cacheKey: body.prompt_cache_key,
			blocks: [...leadingBlocks(body.reasoning_effort, body.tools), ...all.map(blockOf)],
		};
	},

	stream({ id, model, text, thinking, toolCalls, stop, usage }) {
		const deltas = [
			{ role: "assistant" },
			...(thinking ? [{ reasoning_content: thinking }] : []),
			...(text ? [{ content: text }] : []),
			...toolCalls.map(({ id, name, args }, index) => ({
				tool_calls: [{ index, id, type: "function", function: { name, arguments: JSON.stringify(args) } }],
			})),
		];
		const chunks = [
			...deltas.map((delta) => ({ choices: [{ index: 0, delta, finish_reason: null }] })),
			{ choices: [{ index: 0, delta: {}, finish_reason: stop ?? (toolCalls.length > 0 ? "tool_calls" : "stop") }] },
			{
				choices: [],
				usage: {
					prompt_tokens: promptTokens(usage),
					prompt_tokens_details: tokenDetails(usage),
					completion_tokens: usage.output,
					total_tokens: promptTokens(usage) + usage.output,
				},
			},
		].map((chunk) => JSON.stringify({ id, object: "chat.completion.chunk", model, ...chunk }));
		return [...chunks, "[DONE]"].map((data) => `data: ${data}\n\n`);
	},

	errorBody,
	overflow: (tokens, window) =>
		`This model's maximum context length is ${window} tokens. However, your messages resulted in ${tokens} tokens. Please reduce the length of the messages.`,
	orphanResult: (id) => `Messages with role 'tool' must be a response to a preceding message with 'tool_calls': ${id}`,
	missingResult: (id) =>
		`An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id': ${id}`,
};
