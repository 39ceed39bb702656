import { contentOf } from "./anthropic.ts";
import type { Answer, Refusal } from "./types.ts";
import { partsOf } from "./wire.ts";

const refuse = (code: string): Refusal => ({ reason: "thread", status: 400, message: code.replaceAll("_", " "), code });

const fingerprint = (body) => JSON.stringify([body.model, body.thinking, body.output_config, body.tool_choice]);

const withoutMarkers = (item) => ({
	...item,
	content: partsOf(item.content).map(({ cache_control, ...part }) => part),
});

/** Anthropic's message threads: the server keeps the conversation, and each reply can be continued once. */
export class Threads {
	#byReply = new Map();

	clear(): void {
		this.#byReply.clear();
	}

	/** Gives the body that the client would have sent without a thread. */
	expand(body): { body; refusal?: Refusal } {
		if (body.thread?.type !== "continue") return { body };
		const id = body.thread.previous_message_id;
		const earlier = this.#byReply.get(id);
		if (earlier === undefined) return { body, refusal: { ...refuse("thread_not_found"), status: 404 } };
		if (earlier === null) return { body, refusal: refuse("thread_already_continued") };
		if (fingerprint(earlier) !== fingerprint(body)) return { body, refusal: refuse("thread_fingerprint_mismatch") };
		this.#byReply.set(id, null);
		const messages = [...earlier.messages, ...body.messages];
		return { body: { ...body, system: earlier.system, tools: earlier.tools, messages } };
	}

	remember(expandedBody, answer: Answer): void {
		if (!expandedBody.thread) return;
		const messages = [...expandedBody.messages.map(withoutMarkers), { role: "assistant", content: contentOf(answer) }];
		this.#byReply.set(answer.id, { ...expandedBody, messages });
	}
}
