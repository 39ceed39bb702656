import { definePlugin, type ModelRequest, type Run } from "../../src/index.ts";
import { rulesFor } from "../../src/kit/index.ts";

function withoutToolChoice(request: ModelRequest, run: Run): ModelRequest {
	const { model, options, cachedMessages } = request;
	if (!cachedMessages || rulesFor(model, run).noToolChoice !== "cached") return request;
	// Set on the finished body: as a stream option, it would make the request differ from the session's last one.
	const onPayload = async (payload: unknown): Promise<unknown> => {
		const body = ((await options?.onPayload?.(payload, model)) ?? payload) as {
			tools?: unknown[];
			input?: { type?: string }[];
		};
		const hasTools = body.tools?.length || body.input?.some(({ type }) => type === "additional_tools");
		return hasTools ? { ...body, tool_choice: "none" } : body;
	};
	return { ...request, options: { ...options, onPayload } };
}

/** Forbids tool calls on the cached prefix where that keeps the cache. Anthropic and local servers would lose it. */
export default definePlugin({
	name: "no-tool-choice",
	apply(hooks) {
		hooks.request.tap(withoutToolChoice);
	},
});
