/**
 * The size of each message in the provider's tokens. What a count adds to the one before it is shared out among the
 * messages that came between them. It is worked out again from the session, which lacks only what extensions prune.
 */
import type { AssistantMessage } from "@earendil-works/pi-ai";
import {
	type CompactionEntry,
	estimateTokens,
	type ProjectedSessionEntry,
	type SessionEntry,
} from "@earendil-works/pi-coding-agent";
import { fieldsOf } from "../text/fields.ts";
import { revisionOf, standingCheckpoints } from "./checkpoints.ts";
import { defineEntry } from "./entries.ts";
import { type AgentMessage, contextIn, projectionOf, type SpanMessage } from "./messages.ts";
import { inputTokensOf, readText, reportedTokens, sum, weightOf } from "./size.ts";

/** The most that a provider adds around one message, and that its counts vary by for no reason. */
const ENVELOPE_TOKENS = 60;
/** Of Pi's estimate. A lower count leaves something out. */
const LEAST_SHARE = 0.5;
/** How far two counts of much the same text can differ when the rest of the request has changed. */
const DRIFT = 1.7;
/** Less text than this says little about the rest. */
const SAMPLE_WEIGHT = 300;
/** As Pi reckons it. */
const IMAGE_TOKENS = 1200;

/** The size of the context at the end of a run, where requests hold less than the session. */
export const prunedEntry = defineEntry<{ tokens: unknown }>("pi-compaction-pruned-size", 1);

/** What a session's counts have shown. */
export interface Sizes {
	/** The size of the context as it is sent, which is less where an extension prunes requests. */
	readonly tokens: number;
	/** The provider's tokens for each one that Pi estimates at four characters. About 1 for English. */
	readonly tokenRatio: number;
	/** No more bytes than this go to a token of the conversation's text. */
	readonly bytesPerToken: number;
	/** One message in the provider's tokens: as counted, or else judged by those that were. */
	tokensOf(message: SpanMessage): number;
}

interface Part {
	readonly entry: SessionEntry;
	readonly message: AgentMessage;
	readonly role: AgentMessage["role"];
	/** Pi's estimate of the whole message. */
	readonly estimate: number;
	/** The size of its text. No token is shorter than a byte. */
	readonly chars: number;
	readonly bytes: number;
	readonly weight: number;
	readonly images: number;
	/** The tokens of its text, and those of its thinking and images, which a provider may drop or count at will. */
	text: number;
	loose: number;
}

const tokensIn = ({ text, loose }: Part): number => text + loose;

/** Only a compaction holds two messages, and one of them is the system's. */
function keyOf(entryId: string, { role }: AgentMessage): string {
	return role === "system" ? `${entryId} system` : entryId;
}

function imagesIn(message: AgentMessage): number {
	const blocks = "content" in message && Array.isArray(message.content) ? message.content : [];
	return blocks.filter(({ type }) => type === "image").length;
}

function scale(parts: readonly Part[], field: "text" | "loose", change: number): void {
	const total = sum(parts, (part) => part[field]);
	if (total > 0) for (const part of parts) part[field] *= 1 + change / total;
}

/** Whether the text of the parts can be `change` tokens larger than it is taken to be. */
function canTake(parts: readonly Part[], change: number): boolean {
	const tokens = sum(parts, ({ text }) => text) + change;
	const most = sum(parts, ({ bytes, estimate, chars }) => bytes + Math.max(0, estimate * 4 - chars) + ENVELOPE_TOKENS);
	return tokens >= sum(parts, ({ chars }) => chars / 4) * LEAST_SHARE && tokens <= most;
}

export class Meter {
	/** The latest count, if it is not believed, what it was expected to be, and whether any text could have it. */
	doubted: { readonly count: number; readonly expected: number; readonly isText: boolean } | undefined;
	readonly #known = new Map<string, Part>();
	#context: Part[] = [];
	/** What no count has covered yet. */
	#fresh: Part[] = [];
	/** The tokens for each unit of weight. */
	#density = 1;
	/** The tokens, and the weight, that a request has beyond the context. Below zero where an extension prunes. */
	#offset = 0;
	#gap = 0;
	#model: string | undefined;
	/** The model has left thinking out once the user had spoken again. */
	#dropsThinking = false;
	/** False once a request has done more than grow. */
	#isComparable = true;
	/** For each checkpoint that `undo` can take back, the share of the context that was sent before it. */
	readonly #sentShares: number[] = [];

	/** Reads as much of a branch as `undo` can bring back. */
	static of(branch: readonly SessionEntry[]): Meter {
		const meter = new Meter();
		const start = standingCheckpoints(branch).at(-1)?.base;
		const backFrom = (entry: SessionEntry): SessionEntry[] => branch.slice(0, branch.lastIndexOf(entry) + 1).reverse();
		meter.read(branch.slice(start ? branch.lastIndexOf(start) : 0), backFrom);
		return meter;
	}

	get tokens(): number {
		return Math.max(0, Math.round(sum(this.#context, tokensIn) + this.#offset));
	}

	/** How much of the context a request holds. */
	get sentShare(): number {
		return Math.min(1, this.tokens / sum(this.#context, tokensIn) || 1);
	}

	get sizes(): Sizes {
		const talk = this.#context.filter(({ role }) => role !== "system");
		const wideness =
			(sum(talk, ({ weight }) => weight) + SAMPLE_WEIGHT) / (sum(talk, ({ chars }) => chars / 4) + SAMPLE_WEIGHT);
		return {
			tokens: this.tokens,
			// In steps, so that budgets do not flicker from one request to the next.
			tokenRatio: Math.round(this.#density * wideness * 10) / 10,
			bytesPerToken: 4 / this.#density,
			tokensOf: (message) => this.tokensOf(message),
		};
	}

	tokensOf({ entryId, message }: SpanMessage): number {
		const part = this.#knownPart(entryId, message);
		if (part) return tokensIn(part);
		return weightOf(readText(message)) * this.#densityFor(message) + imagesIn(message) * IMAGE_TOKENS;
	}

	/** The `keepRecentTokens` with which Pi, going by its own estimate, keeps `tokens`. */
	forPi(tokens: number): number {
		let [left, estimate] = [tokens, 0];
		for (const part of this.#context.toReversed()) {
			if (tokensIn(part) >= left)
				return estimate + Math.max(1, Math.round((part.estimate * left) / (tokensIn(part) || 1)));
			left -= tokensIn(part);
			estimate += part.estimate;
		}
		return Math.ceil(estimate + left);
	}

	/** Takes in the entries that follow those it has read. `backFrom` walks from one of them to the root. */
	read(entries: readonly SessionEntry[], backFrom: (entry: SessionEntry) => Iterable<SessionEntry>): void {
		for (const entry of entries) {
			if (entry.type === "compaction") {
				this.#restart(entry, contextIn(backFrom(entry)));
			} else if (entry.type === "context_edit") {
				const edited = (part: Part): Part[] =>
					part.entry.id === entry.targetId ? this.#partsOf(projectionOf([part.entry, entry])) : [part];
				this.#context = this.#context.flatMap(edited);
				this.#isComparable = false;
			} else if (prunedEntry.read(entry)) {
				this.#prunedTo(Number(prunedEntry.read(entry)?.tokens));
			} else this.append(projectionOf([entry]));
		}
	}

	/** Takes in entries that only add to the context. */
	append(entries: readonly ProjectedSessionEntry[], hasCounts = true): void {
		for (const { sourceEntry, messages } of entries) {
			for (const message of messages) {
				const reply = message.role === "assistant" && reportedTokens(message) > 0 ? message : undefined;
				if (reply && hasCounts) this.#count(reply);
				const part = this.#partOf(sourceEntry, message);
				// The output holds the thinking, even where that is hidden.
				if (reply && part.estimate > 0) part.loose = Math.max(0, (reply.usage.output || 0) - part.text);
				if (message.role === "system") this.#isComparable = false;
				this.#context.push(part);
				if (reply?.stopReason === "stop" && this.#dropsThinking)
					for (const one of this.#context) if (one.role === "assistant") one.loose = 0;
			}
		}
	}

	/** The weight of a request as extensions have left it. */
	sent(weight: number): void {
		const expected = sum(this.#context, (part) => part.weight) + this.#gap;
		if (Math.abs(weight - expected) <= ENVELOPE_TOKENS || expected <= 0) return;
		this.#offset += (weight - expected) * (weight < expected ? this.tokens / expected : this.#density);
		this.#gap += weight - expected;
		this.#isComparable = false;
	}

	#prunedTo(tokens: number): void {
		const weight = sum(this.#context, (part) => part.weight) + this.#gap;
		if (tokens > 0 && tokens < this.tokens) this.sent((weight * tokens) / this.tokens);
	}

	#densityFor({ role }: AgentMessage): number {
		const system = role === "system" ? this.#context.filter((part) => part.role === role) : [];
		return sum(system, ({ text }) => text) / sum(system, ({ weight }) => weight) || this.#density;
	}

	/**
	 * Nothing for a message that is new, or has been edited. Pi never changes a stored message in place, but builds some
	 * anew for each projection.
	 */
	#knownPart(entryId: string, message: AgentMessage): Part | undefined {
		const part = this.#known.get(keyOf(entryId, message));
		return part && (part.message === message || part.estimate === estimateTokens(message)) ? part : undefined;
	}

	#partOf(entry: SessionEntry, message: AgentMessage): Part {
		const known = this.#knownPart(entry.id, message);
		if (known) return known;
		const text = readText(message);
		const [weight, images] = [weightOf(text), imagesIn(message)];
		const tokens = { text: weight * this.#densityFor(message), loose: images * IMAGE_TOKENS };
		const part = {
			entry,
			message,
			role: message.role,
			estimate: estimateTokens(message),
			chars: text.length,
			bytes: Buffer.byteLength(text),
			weight,
			images,
			...tokens,
		};
		this.#known.set(keyOf(entry.id, message), part);
		this.#fresh.push(part);
		return part;
	}

	#partsOf(entries: readonly ProjectedSessionEntry[]): Part[] {
		return entries.flatMap(({ sourceEntry, messages }) => messages.map((one) => this.#partOf(sourceEntry, one)));
	}

	#restart(entry: CompactionEntry, context: readonly ProjectedSessionEntry[]): void {
		const isUndo = revisionOf(entry) === "undo";
		this.#prunedTo(Number(!isUndo && fieldsOf(fieldsOf(entry.details).pipeline).tokensBefore));
		if (!isUndo) this.#sentShares.push(this.sentShare);
		this.#context = this.#partsOf(context);
		// What a pruner leaves out is old, and so has been summarized.
		this.#offset = Math.max(0, this.#offset);
		this.#gap = Math.max(0, this.#gap);
		if (isUndo) this.#prunedTo(this.tokens * (this.#sentShares.pop() ?? 1));
		this.#isComparable = false;
		this.doubted = undefined;
	}

	#count(reply: AssistantMessage): void {
		const [count, expected] = [inputTokensOf(reply), this.tokens];
		const model = `${reply.provider}/${reply.model}`;
		if (!(count > 0)) return;
		const inContext = new Set(model === this.#model ? this.#fresh : this.#context);
		this.#fresh = this.#context.filter((part) => inContext.has(part));
		this.#dropsThinking &&= model === this.#model;
		this.#model = model;
		// New text could also explain a count that repeats an excess which no text has.
		const isRepeat = this.doubted?.isText === false && this.#confirm(count, expected);
		if (!isRepeat && !this.#explain(count - expected) && !this.#confirm(count, expected)) {
			this.doubted = { count, expected, isText: canTake(this.#context, count - expected) };
			return;
		}
		const talk = this.#context.filter(({ role }) => role !== "system");
		const [tokens, weight] = [sum(talk, ({ text }) => text), sum(talk, (part) => part.weight)];
		this.#density = (tokens + SAMPLE_WEIGHT * this.#density) / (weight + SAMPLE_WEIGHT);
		this.#fresh = [];
		this.#isComparable = true;
		this.doubted = undefined;
	}

	/** Gives the tokens by which a count is off to the parts that can account for them. False if none can. */
	#explain(excess: number): boolean {
		const images = this.#fresh.filter((part) => part.images > 0);
		if (excess > 0 && images.length > 0) {
			for (const part of images) part.loose += excess / images.length;
			return true;
		}
		// Dropped thinking comes first in a new turn, and otherwise only if the new text cannot explain the count.
		const mayDrop = this.#fresh.some(({ role }) => role !== "assistant" && role !== "toolResult") || images.length > 0;
		const loose = mayDrop || !canTake(this.#fresh, excess) ? sum(this.#context, (part) => part.loose) : 0;
		const dropped = Math.min(loose, Math.max(0, -excess));
		const rest = excess + dropped;
		const factor = 1 + rest / this.tokens;
		const isDrift = Math.abs(rest) <= ENVELOPE_TOKENS || (!this.#isComparable && factor > 1 / DRIFT && factor < DRIFT);
		// Where more than the new messages has changed, they take no more than their own size.
		const isNew = canTake(this.#fresh, rest) && !(isDrift && Math.abs(rest) > sum(this.#fresh, tokensIn));
		if (!isNew && !isDrift) return false;
		const thought = sum(this.#context, (part) => (part.role === "assistant" ? part.loose : 0));
		this.#dropsThinking ||= this.#isComparable && dropped > Math.max(SAMPLE_WEIGHT, thought / 2) && thought > loose / 2;
		scale(this.#context, "loose", -dropped);
		if (isNew) scale(this.#fresh, "text", rest);
		else this.#spread(rest);
		return true;
	}

	/** A count that was doubted holds once the next has grown from it as the request has. */
	#confirm(count: number, expected: number): boolean {
		if (!this.doubted) return false;
		const [gain, added] = [count - this.doubted.count, expected - this.doubted.expected];
		const isHigh = count > expected && this.doubted.count > this.doubted.expected && gain > added / 2 - count / 10;
		// A server that leaves out what it had cached reports about what was added, and one that cuts gains nothing.
		const isLow = count < expected && gain > added / 2 && gain < added * DRIFT + ENVELOPE_TOKENS && count > 2 * added;
		if (isHigh && !this.doubted.isText) this.#offset += this.doubted.count - this.doubted.expected;
		if (isHigh) this.#spread(count - this.tokens);
		else if (isLow) this.#prunedTo(count);
		return isHigh || isLow;
	}

	/** What the text cannot hold is something that the provider adds to every request. */
	#spread(excess: number): void {
		const change = (excess * sum(this.#context, tokensIn)) / (this.tokens || 1);
		const count = this.tokens + excess;
		if (canTake(this.#context, change)) scale(this.#context, "text", change);
		this.#offset = count - sum(this.#context, tokensIn);
	}
}

/** The size of a context, by the provider's counts where they can be believed. */
export function contextTokens(context: readonly ProjectedSessionEntry[]): number {
	const meter = new Meter();
	const [first] = context;
	const resumesAt = context.findIndex(({ sourceEntry }) => sourceEntry.parentId === first?.sourceEntry.id);
	// Replies that a compaction kept still carry the counts of the larger context before it.
	const stale = first?.sourceEntry.type !== "compaction" ? 0 : resumesAt < 0 ? context.length : resumesAt;
	meter.append(context.slice(0, stale), false);
	meter.append(context.slice(stale));
	return meter.tokens;
}

export function textTokens(content: string, sizes: Pick<Sizes, "tokensOf">): number {
	return Math.round(sizes.tokensOf({ entryId: "", message: { role: "user", content, timestamp: 0 } }));
}
