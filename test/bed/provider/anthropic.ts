import type { Answer, Block, Dialect, Message } from "./types.ts";
import { flatten, imagesOf, message, namedEvent, partsOf, placeInTurn, textOf } from "./wire.ts";

const ERROR_TYPES = {
	400: "invalid_request_error",
	401: "authentication_error",
	402: "billing_error",
	403: "permission_error",
	404: "not_found_error",
	413: "request_too_large",
	429: "rate_limit_error",
	529: "overloaded_error",
};

function readMessage(role, parts): Message {
	const ofType = (type) => parts.filter((part) => part.type === type);
	const results = ofType("tool_result");
	return message(results.length > 0 && results.length === parts.length ? "tool" : role, {
		text: textOf(parts),
		toolCalls: ofType("tool_use").map(({ id, name, input }) => ({ id, name, args: input })),
		toolResults: results.map((part) => ({ id: part.tool_use_id, text: textOf(part.content), isError: part.is_error })),
		images: [...results.flatMap((part) => imagesOf(part.content)), ...imagesOf(parts)],
		thinking: [
			...ofType("thinking").map((part) => ({ text: part.thinking, signature: part.signature })),
			...ofType("redacted_thinking").map((part) => ({ text: "", signature: part.data })),
		],
	});
}

function readBlock(role, { cache_control, ...part }): Block {
	const item = readMessage(role, [part]);
	const content = part.type === "tool_result" ? { ...part, content: partsOf(part.content) } : part;
	return {
		key: role + JSON.stringify(content),
		text: role === "tools" ? JSON.stringify(part) : flatten(item),
		images: item.images.length,
		marker: Boolean(cache_control),
		...placeInTurn(item),
	};
}

/** The reply's content blocks, in the form in which Pi sends them back. */
export function contentOf(answer: Answer) {
	return [
		...(answer.thinking === undefined
			? []
			: [{ type: "thinking", thinking: answer.thinking, signature: answer.signature }]),
		...(answer.text ? [{ type: "text", text: answer.text }] : []),
		...answer.toolCalls.map(({ id, name, args }) => ({ type: "tool_use", id, name, input: args })),
	];
}

function startAndDeltas(block) {
	if (block.type === "text")
		return [
			{ ...block, text: "" },
			{ type: "text_delta", text: block.text },
		];
	if (block.type === "tool_use") {
		return [
			{ ...block, input: {} },
			{ type: "input_json_delta", partial_json: JSON.stringify(block.input) },
		];
	}
	return [
		{ ...block, thinking: "", signature: "" },
		{ type: "thinking_delta", thinking: block.thinking },
		{ type: "signature_delta", signature: block.signature },
	];
}

export const anthropic: Dialect = {
	api: "anthropic-messages",
	path: "/v1/messages",

	parse(body) {
		const conversation = body.messages.flatMap(({ role, content }) =>
			partsOf(content).map((part) => readBlock(role, part)),
		);
		// Changing one of these keeps the cached tools and system prompt and loses the cached messages.
		const settings = JSON.stringify([body.thinking, body.output_config, body.tool_choice ?? { type: "auto" }]);
		if (conversation[0]) conversation[0].key += settings;
		return {
			system: textOf(body.system),
			messages: body.messages.map(({ role, content }) => readMessage(role, partsOf(content))),
			tools: (body.tools ?? []).map((tool) => tool.name),
			thinking: body.thinking,
			maxTokens: body.max_tokens,
			toolChoice: body.tool_choice,
			blocks: [
				...(body.tools ?? []).map((tool) => readBlock("tools", tool)),
				...partsOf(body.system).map((part) => readBlock("system", part)),
				...conversation,
			],
		};
	},

	stream(answer) {
		const { id, model } = answer;
		const usage = {
			input_tokens: answer.usage.input,
			cache_read_input_tokens: answer.usage.cacheRead,
			cache_creation_input_tokens: answer.usage.cacheWrite,
			output_tokens: 0,
		};
		const finished = answer.toolCalls.length > 0 ? "tool_use" : "end_turn";
		return [
			{ type: "message_start", message: { id, type: "message", role: "assistant", model, content: [], usage } },
			...contentOf(answer).flatMap((block, index) => {
				const [start, ...deltas] = startAndDeltas(block);
				return [
					{ type: "content_block_start", index, content_block: start },
					...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
					{ type: "content_block_stop", index },
				];
			}),
			{
				type: "message_delta",
				delta: { stop_reason: answer.stop === "length" ? "max_tokens" : (answer.stop ?? finished) },
				usage: { ...usage, output_tokens: answer.usage.output },
			},
			{ type: "message_stop" },
		].map(namedEvent);
	},

	errorBody: (status, message, code) => ({
		type: "error",
		error: { type: ERROR_TYPES[status] ?? "api_error", message, details: code && { error_code: code } },
	}),
	overflow: (tokens, window) => `prompt is too long: ${tokens} tokens > ${window} maximum`,
	orphanResult: (id) => `unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${id}`,
	missingResult: (id) => `\`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${id}`,
};
