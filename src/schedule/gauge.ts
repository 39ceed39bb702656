/** The size of the next request: what the last one really held, and what the session has gained since. */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import type { ExtensionContext, SessionEntry } from "@earendil-works/pi-coding-agent";
import { type Counted, ceilingOf } from "../providers/ceiling.ts";
import { changesLearned, type Learned, learnedOf } from "../providers/learned.ts";
import { revisionOf } from "../session/checkpoints.ts";
import { type AgentMessage, contextOf, isSent, newestFirst, projectionOf } from "../session/messages.ts";
import { Meter } from "../session/meter.ts";
import { inputTokensOf, reportedTokens, sum, thinkingIn, weightOfAll } from "../session/size.ts";
import type { SessionMark } from "../session/view.ts";

type Sessions = ExtensionContext["sessionManager"];

/** A body holds ids and names beside the text, so one that weighs this much less has been pruned. */
const PRUNED_BODY = 0.8;
const LOW_COUNT = 0.95;

/** What came after the latest compaction or `undo`. `edit` and `redo` only change a checkpoint's text. */
export function sinceCompaction(sessions: Sessions): { wasUndone: boolean; entries: SessionEntry[] } | undefined {
	const entries = [];
	for (const entry of newestFirst(sessions)) {
		const revision = revisionOf(entry);
		if (entry.type !== "compaction") entries.push(entry);
		else if (!revision || revision === "undo") return { wasUndone: !!revision, entries };
	}
	return undefined;
}

export class Gauge {
	/** These two are kept here because they change only with the entries that the gauge reads anyway. */
	learned: Learned = learnedOf([]);
	wasUndone = false;
	#meter = new Meter();
	#messages: AgentMessage[] = [];
	#mark: SessionMark | undefined;
	/** The request under way, and those before it while the conversation has only grown. */
	#request: Omit<Counted, "count"> | undefined;
	#requests: Counted[] = [];
	#jumpedTo: number | undefined;
	/** The weight that extensions took out of the last body, after they had passed its messages. */
	#prunedLate = 0;

	read(sessions: Sessions): { readonly tokens: number; readonly messages: readonly AgentMessage[]; meter: Meter } {
		this.#catchUp(sessions);
		return { tokens: this.#meter.tokens, messages: this.#messages, meter: this.#meter };
	}

	/** Starts again from a request as other extensions have left it. */
	sent(messages: readonly AgentMessage[], sessions: Sessions): void {
		this.#catchUp(sessions);
		this.#messages = messages.filter(isSent);
		this.#request = { weight: Math.max(1, weightOfAll(messages) - this.#prunedLate), loose: sum(messages, thinkingIn) };
		this.#meter.sent(this.#request.weight);
	}

	/** Gives the server's window, if this reply shows that it cuts the prompt. `weighBody` is for the body that was sent. */
	answered(reply: AssistantMessage, weighBody: () => number): number | undefined {
		let request = this.#request;
		this.#request = undefined;
		if (!request || !reportedTokens(reply)) return undefined;
		// Walking the body would slow every turn, and only a low count gives cause.
		if (this.#prunedLate > 0 || inputTokensOf(reply) < this.#meter.tokens * LOW_COUNT) {
			const [whole, weight] = [request.weight + this.#prunedLate, weighBody()];
			this.#prunedLate = weight > 0 && weight < whole * PRUNED_BODY ? whole - weight : 0;
			request = { ...request, weight: whole - this.#prunedLate };
			this.#meter.sent(request.weight);
		}
		const { doubted } = this.#meter;
		if (doubted && doubted.count > doubted.expected) this.#jumpedTo = doubted.count;
		// A cut only lowers a count, so one that a server has jumped to and repeats is no ceiling.
		if (inputTokensOf(reply) === this.#jumpedTo) return undefined;
		this.#requests.push({ ...request, count: inputTokensOf(reply) });
		return ceilingOf(this.#requests, 4 / this.#meter.sizes.bytesPerToken);
	}

	#catchUp(sessions: Sessions): void {
		const newer = this.#entriesSinceMark(sessions);
		const readsAll = !newer || newer.some(changesLearned) || this.learned.until < Date.now();
		const branch = readsAll ? sessions.getBranch() : [];
		if (readsAll) this.learned = learnedOf(branch);
		if (newer) this.#meter.read(newer, (entry) => newestFirst(sessions, entry));
		else this.#meter = Meter.of(branch);
		const hasGrown = newer?.every(({ type }) => type !== "compaction" && type !== "context_edit");
		const entries = newer && hasGrown ? projectionOf(newer) : contextOf(sessions);
		const messages = entries.flatMap((entry) => entry.messages).filter(isSent);
		if (messages.length > 0 || !hasGrown) this.#messages = hasGrown ? this.#messages.concat(messages) : messages;
		if (!hasGrown) {
			this.#prunedLate = 0;
			this.wasUndone = !!sinceCompaction(sessions)?.wasUndone;
		}
		if (!hasGrown || newer?.some(({ type }) => type === "model_change")) this.#requests = [];
		this.#mark = sessions.getLeafId();
	}

	/** Nothing if the session has moved to another branch. */
	#entriesSinceMark(sessions: Sessions): SessionEntry[] | undefined {
		const newer: SessionEntry[] = [];
		for (const entry of this.#mark ? newestFirst(sessions) : []) {
			if (entry.id === this.#mark) return newer.reverse();
			newer.push(entry);
		}
		return undefined;
	}
}
