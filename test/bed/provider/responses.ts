import { errorBody, leadingBlocks, promptTokens, roleOf, splitSystem, tokenDetails } from "./openai.ts";
import type { Answer, Block, Dialect, Message } from "./types.ts";
import { blockOf, imagesOf, message, namedEvent, textOf } from "./wire.ts";

/** Undefined for items that are no message, such as `compaction`: tests find those in `body.input`. */
function readItem(item): Message | undefined {
	switch (item.type ?? "message") {
		case "message":
			return message(roleOf(item.role), { text: textOf(item.content), images: imagesOf(item.content) });
		case "reasoning":
			return message("assistant", { thinking: [{ text: textOf(item.summary), signature: item.encrypted_content }] });
		case "function_call":
			return message("assistant", {
				toolCalls: [{ id: item.call_id, name: item.name, args: JSON.parse(item.arguments) }],
			});
		case "function_call_output":
			return message("tool", {
				toolResults: [{ id: item.call_id, text: textOf(item.output) }],
				images: imagesOf(item.output),
			});
	}
}

/** One assistant turn is several items here and one message in the other dialects. */
function joinTurns(items: Message[]): Message[] {
	const messages: Message[] = [];
	for (const item of items) {
		const last = messages.at(-1);
		if (last?.role === "assistant" && item.role === "assistant") {
			last.text = [last.text, item.text].filter(Boolean).join("\n");
			last.thinking.push(...item.thinking);
			last.toolCalls.push(...item.toolCalls);
		} else messages.push(item);
	}
	return messages;
}

function outputOf({ id, items = [], thinking, signature, text, toolCalls }: Answer) {
	const summary = thinking ? [{ type: "summary_text", text: thinking }] : [];
	const content = [{ type: "output_text", text, annotations: [] }];
	return [
		...items,
		...(thinking === undefined ? [] : [{ type: "reasoning", id: `rs_${id}`, summary, encrypted_content: signature }]),
		...(text ? [{ type: "message", id: `msg_${id}`, role: "assistant", status: "completed", content }] : []),
		...toolCalls.map((call) => ({
			type: "function_call",
			id: `fc_${call.id}`,
			call_id: call.id,
			name: call.name,
			arguments: JSON.stringify(call.args),
		})),
	];
}

function itemEvents(item, output_index: number) {
	const added = (empty) => ({ type: "response.output_item.added", output_index, item: { ...item, ...empty } });
	const delta = (name, delta) => ({ type: `response.${name}.delta`, output_index, item_id: item.id, delta });
	const done = { type: "response.output_item.done", output_index, item };
	if (item.type === "message") return [added({ content: [] }), delta("output_text", textOf(item.content)), done];
	if (item.type === "function_call") {
		return [added({ arguments: "" }), delta("function_call_arguments", item.arguments), done];
	}
	return [added({}), done];
}

export const responses: Dialect = {
	api: "openai-responses",
	path: "/responses",

	parse(body) {
		const input = body.instructions ? [{ role: "system", content: body.instructions }, ...body.input] : body.input;
		const items = input.map(readItem);
		const blocks: Block[] = items.map((item, index) =>
			item ? blockOf(item) : { key: JSON.stringify(input[index]), text: input[index].encrypted_content ?? "" },
		);
		return {
			...splitSystem(joinTurns(items.filter(Boolean))),
			tools: (body.tools ?? []).map((tool) => tool.name),
			thinking: body.reasoning,
			maxTokens: body.max_output_tokens,
			toolChoice: body.tool_choice,
			cacheKey: body.prompt_cache_key,
			blocks: [...leadingBlocks(body.reasoning?.effort, body.tools), ...blocks],
		};
	},

	stream(answer) {
		const { id, model, usage } = answer;
		const output = outputOf(answer);
		const status = answer.stop === "length" ? "incomplete" : "completed";
		const response = {
			id,
			model,
			status,
			output,
			incomplete_details: answer.stop === "length" ? { reason: "max_output_tokens" } : null,
			usage: {
				input_tokens: promptTokens(usage),
				input_tokens_details: tokenDetails(usage),
				output_tokens: usage.output,
				total_tokens: promptTokens(usage) + usage.output,
			},
		};
		return [
			{ type: "response.created", response: { id, model, status: "in_progress", output: [] } },
			...output.flatMap(itemEvents),
			{ type: `response.${status}`, response },
		].map(namedEvent);
	},

	errorBody,
	overflow: () => "Your input exceeds the context window of this model. Please adjust your input and try again.",
	orphanResult: (id) => `No tool call found for function call output with call_id ${id}.`,
	missingResult: (id) => `No tool output found for function call ${id}.`,
};
