import { definePlugin, type ModelRequest } from "../../src/index.ts";

/**
 * Anthropic drops its cached messages when `tool_choice` changes, and local servers leave the tools out of the prompt.
 * OpenAI's own Responses endpoints keep the tools, and so the prefix.
 */
const KEEPS_CACHE = new Set([
	"openai openai-responses",
	"openai-codex openai-codex-responses",
	"azure-openai-responses azure-openai-responses",
]);

function withoutToolChoice(request: ModelRequest): ModelRequest {
	const { model, options, cachedMessages } = request;
	if (!cachedMessages || !KEEPS_CACHE.has(`${model.provider} ${model.api}`)) return request;
	// Set on the finished body: as a stream option, it would make the request differ from the session's last one.
	const onPayload = async (payload: unknown): Promise<unknown> => {
		const body = ((await options?.onPayload?.(payload, model)) ?? payload) as { tools?: unknown[] };
		return body.tools?.length ? { ...body, tool_choice: "none" } : body;
	};
	return { ...request, options: { ...options, onPayload } };
}

/** Forbids tool calls in requests on the cached prefix, where that does not cost the cache. */
export default definePlugin({
	name: "no-tool-choice",
	apply(hooks) {
		hooks.request.tap(withoutToolChoice);
	},
});
