/** The size of the next request: what the last one really held, and what the session has gained since. */
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { changesLearned, type Learned, learnedOf } from "../providers/learned.ts";
import { type AgentMessage, contextOf, isSent, newestFirst, projectionOf } from "../session/messages.ts";
import { countedTokens, estimatedTokens } from "../session/size.ts";
import type { SessionMark } from "../session/view.ts";

type Sessions = ExtensionContext["sessionManager"];

/** Many providers drop earlier thinking from the prompt, so only their own count can say that it takes room. */
function tokensWithoutThinking(messages: readonly AgentMessage[]): number {
	let thinking = 0;
	for (const message of messages) {
		if (message.role !== "assistant") continue;
		for (const block of message.content) if (block.type === "thinking") thinking += block.thinking.length;
	}
	return estimatedTokens(messages) - Math.floor(thinking / 4);
}

export class Gauge {
	/** Kept here because it changes only with the entries that the gauge reads anyway. */
	learned: Learned = learnedOf([]);
	#messages: AgentMessage[] = [];
	/** Worked out when it is asked for. */
	#estimated: number | undefined;
	#counted = 0;
	#mark: SessionMark | undefined;

	/** The larger of Pi's estimate and the provider's count, so that a count that is too low hides no growth. */
	read(sessions: Sessions): { readonly tokens: number; readonly messages: readonly AgentMessage[] } {
		this.#catchUp(sessions);
		this.#estimated ??= tokensWithoutThinking(this.#messages);
		return { tokens: Math.max(this.#estimated, this.#counted), messages: this.#messages };
	}

	/** Starts again from a request as other extensions have left it. `isCounted` is false for one just compacted. */
	sent(messages: readonly AgentMessage[], sessions: Sessions, isCounted = true): void {
		this.#catchUp(sessions);
		this.#messages = messages.filter(isSent);
		this.#estimated = undefined;
		if (!isCounted) this.#counted = 0;
	}

	#catchUp(sessions: Sessions): void {
		const newer = this.#entriesSinceMark(sessions);
		const entries = newer ? projectionOf(newer) : contextOf(sessions);
		const messages = entries.flatMap((entry) => entry.messages).filter(isSent);
		this.#counted = countedTokens(entries, newer ? this.#counted : 0);
		this.#estimated =
			newer && this.#estimated !== undefined ? this.#estimated + tokensWithoutThinking(messages) : undefined;
		if (messages.length > 0 || !newer) this.#messages = newer ? this.#messages.concat(messages) : messages;
		if (!newer || newer.some(changesLearned)) this.learned = learnedOf(sessions.getBranch());
		this.#mark = sessions.getLeafId();
	}

	/** Nothing if the context has done more than grow. */
	#entriesSinceMark(sessions: Sessions): SessionEntry[] | undefined {
		const newer: SessionEntry[] = [];
		for (const entry of this.#mark ? newestFirst(sessions) : []) {
			if (entry.id === this.#mark) return newer.reverse();
			if (entry.type === "compaction" || entry.type === "context_edit") break;
			newer.push(entry);
		}
		return undefined;
	}
}
