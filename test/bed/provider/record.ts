import type { Prompt, RecordedRequest, RequestKind } from "./types.ts";
import { flatten } from "./wire.ts";

const PI_SUMMARIZER = "You are a context summarization assistant.";

function kindOf(body, system: string, lastText: string): RequestKind {
	if (body.input?.at(-1)?.type === "compaction_trigger") return "remote-compaction";
	if (system.startsWith(PI_SUMMARIZER)) return "pi-summary";
	if (lastText.includes("<checkpoint-request>")) return "summary";
	return lastText.includes("<state-request>") ? "state" : "agent";
}

type Envelope = Pick<RecordedRequest, "api" | "provider" | "headers" | "bytes" | "tokens" | "startedAt" | "done">;

export function recordRequest(envelope: Envelope, body, { blocks, ...prompt }: Prompt): RecordedRequest {
	const lastText = prompt.messages.findLast((item) => item.role === "user")?.text ?? "";
	return Object.assign(Object.create(withText), {
		...envelope,
		...prompt,
		model: body.model,
		kind: kindOf(body, prompt.system, lastText),
		body,
		lastText,
		cacheMarkers: blocks.filter((block) => block.marker).length,
		thread: body.thread?.type,
		droppedThinking: 0,
		usage: { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 },
		aborted: false,
	});
}

// Computed on demand, so that a long run does not hold every conversation twice.
const withText = {
	get text() {
		return [this.system, ...this.messages.map(flatten)].join("\n");
	},
};

export function forgetContent(request: RecordedRequest): void {
	Object.assign(request, { body: {}, system: "", messages: [], lastText: "" });
}
