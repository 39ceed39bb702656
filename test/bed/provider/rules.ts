import { auditSignatures } from "./signatures.ts";
import type { Dialect, Message, ProviderOptions, RecordedRequest, Refusal } from "./types.ts";

const invalid = (reason: Refusal["reason"], message: string): Refusal => ({ reason, status: 400, message });

function pairingFault(messages: Message[], dialect: Dialect): string | undefined {
	const open = new Set<string>();
	const unanswered = () => (open.size > 0 ? dialect.missingResult([...open].join(", ")) : undefined);
	for (const item of messages) {
		for (const { id } of item.toolResults) if (!open.delete(id)) return dialect.orphanResult(id);
		if (open.size > 0 && item.role !== "tool" && item.role !== "system") return unanswered();
		for (const { id } of item.toolCalls) open.add(id);
	}
	return unanswered();
}

function anthropicFault(request, options: ProviderOptions): Refusal | undefined {
	if (request.cacheMarkers > 4) {
		const message = `A maximum of 4 blocks with cache_control may be provided. Found ${request.cacheMarkers}.`;
		return invalid("cache-markers", message);
	}
	const budget = request.thinking?.budget_tokens;
	if (budget < 1024) {
		return invalid("thinking-budget", "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024");
	}
	if (budget >= request.maxTokens) {
		return invalid("thinking-budget", "`max_tokens` must be greater than `thinking.budget_tokens`.");
	}
	const { altered, moved } = auditSignatures(request);
	if (altered > 0) return invalid("signature", "Invalid `signature` in `thinking` block.");
	if (moved === 0 || !options.boundSignatures) return;
	if (request.thinking?.block_binding?.prefix_mismatch_behavior !== "drop_block") {
		const message = "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
		return invalid("signature", message);
	}
	request.droppedThinking = moved;
}

/** Why the real provider would refuse this request, if it would. `window` is undefined for an unknown model. */
export function refusalFor(
	request: RecordedRequest,
	dialect: Dialect,
	window: number | undefined,
	options: ProviderOptions,
): Refusal | undefined {
	if (request.bytes > (options.maxBodyBytes ?? Infinity)) {
		return { reason: "body-limit", status: 413, message: "Request exceeds the maximum allowed number of bytes." };
	}
	if (window === undefined) return { reason: "model", status: 404, message: `No such model: ${request.model}` };
	const pairing = pairingFault(request.messages, dialect);
	if (pairing) return invalid("pairing", pairing);
	const isUserAfterTool = ({ role }, index) => role === "user" && request.messages[index - 1]?.role === "tool";
	if (options.strictRoles && request.messages.some(isUserAfterTool)) {
		return invalid("role-order", "Unexpected role 'user' after role 'tool'");
	}
	const isAnthropic = dialect.api === "anthropic-messages";
	if (request.tokens > window) {
		const code = isAnthropic ? undefined : "context_length_exceeded";
		return { ...invalid("overflow", dialect.overflow(request.tokens, window)), code };
	}
	const counted = Math.ceil(request.tokens * (options.inputFactor ?? 0));
	if (options.inputFactor && counted + (request.maxTokens ?? 0) > window) {
		const message = isAnthropic
			? `input length and \`max_tokens\` exceed context limit: ${counted} + ${request.maxTokens} > ${window}`
			: `This endpoint's maximum context length is ${window} tokens. However, you requested more.`;
		return invalid("overflow", message);
	}
	return isAnthropic ? anthropicFault(request, options) : undefined;
}
