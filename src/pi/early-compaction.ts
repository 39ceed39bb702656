/**
 * Has Pi compact before its own threshold. No extension API does that during a run, and only a compaction that Pi runs
 * reaches other extensions, their vetoes and Escape. Pi reads its compaction settings for each check of the threshold,
 * and again at once if it compacts, so the check is answered with a reserve that leaves no room.
 */
import type { AgentSession, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { brokeOff, newestFirst } from "../session/messages.ts";
import { liveSession, shadow } from "./live-session.ts";

type Settings = ReturnType<AgentSession["settingsManager"]["getCompactionSettings"]>;

/** Answers with the tokens to keep if Pi is to compact now. */
export type TokensToKeep = (at: "request" | "end") => number | undefined;

/** For a compaction that went round Pi while {@link EarlyCompaction.hasFailed}. */
export const ROUTE_FAILED =
	"Pi did not start the compaction that was due, so it ran without Pi: other extensions could neither hear of it nor veto it. " +
	"If this began with an update of Pi, update pi-compaction-pipeline too.";

export class EarlyCompaction {
	/** False once Pi has gone from one turn to the next without asking. */
	isWorking: boolean;
	/** Pi has been asked to compact, and has not ended that compaction. After a request, it never began. */
	isAsked = false;
	readonly #tokensToKeep: TokensToKeep;
	#nextCheck: "request" | "end" | undefined = "request";
	#isCheckOwed = false;
	/** The latest check was given a reserve that leaves no room, and did not look at it. */
	#isIgnored = false;
	/** What a compaction reads, when it is not a check that reads. */
	#changes: Partial<Settings> | undefined;

	/** `forPi` turns the tokens to keep from the provider's into those of Pi's estimate. */
	constructor(
		pi: ExtensionAPI,
		ctx: ExtensionContext,
		until: AbortSignal,
		tokensToKeep: TokensToKeep,
		forPi: (tokens: number) => number,
	) {
		this.#tokensToKeep = tokensToKeep;
		const session = liveSession(ctx);
		const restore =
			session &&
			shadow(session.settingsManager, "getCompactionSettings", (read) => (model) => {
				// Pi never checks while tools run. The reader is a subagent's session that shares these settings.
				if (session.state.pendingToolCalls.size > 0) return read(model);
				if (!this.#changes && this.#nextCheck && session.isStreaming) this.#check(this.#nextCheck);
				const settings = { ...read(model), ...this.#changes };
				settings.keepRecentTokens = forPi(settings.keepRecentTokens);
				return this.#changes && this.#isIgnored ? this.#withoutRoom(settings, session) : settings;
			});
		if (restore) until.addEventListener("abort", restore);
		this.isWorking = restore !== undefined;

		pi.on("message_end", ({ message }) => {
			if (message.role !== "assistant" && message.role !== "toolResult") return;
			this.#nextCheck = "request";
			this.#isCheckOwed = message.role === "toolResult";
		});
		pi.on("agent_end", ({ messages }, { hasPendingMessages }) => {
			const hasFailed = brokeOff(messages.findLast((message) => message.role === "assistant"));
			this.#nextCheck = hasFailed ? undefined : hasPendingMessages() ? "request" : "end";
			this.#isCheckOwed = false;
		});
		pi.on("agent_settled", () => {
			this.#nextCheck = "request";
			this.isAsked = false;
		});
	}

	/** To be called with each request. True if Pi has let a due compaction pass since the last, or does not ask at all. */
	hasMissed(): boolean {
		if (this.#isCheckOwed) this.isWorking = false;
		const hasMissed = this.isAsked || !this.isWorking;
		this.#nextCheck = undefined;
		this.#isCheckOwed = this.isAsked = false;
		return hasMissed;
	}

	/** Whether a miss is one that no Pi we know would cause. Each skips its check until a reply follows a compaction. */
	hasFailed({ sessionManager }: ExtensionContext): boolean {
		const last = newestFirst(sessionManager).find(
			(entry) =>
				entry.type === "compaction" ||
				(entry.type === "message" && entry.message.role === "assistant" && !brokeOff(entry.message)),
		);
		return !this.isWorking || (this.#isIgnored && last?.type === "message");
	}

	/** Before a run, Pi checks nothing unless a reply has followed the last compaction. */
	wouldMissPrompt({ sessionManager }: ExtensionContext): boolean {
		// There, `ctx.compact()` fails too.
		if (sessionManager.getLeafEntry()?.type === "compaction") return false;
		for (const entry of newestFirst(sessionManager)) {
			if (entry.type === "compaction") return true;
			if (entry.type === "message" && entry.message.role === "assistant") return !this.isWorking;
		}
		return false;
	}

	/** Pi's manual compaction, which would abort a run, and so serves only while the agent is idle. */
	async compactWhileIdle(ctx: ExtensionContext, keepRecentTokens: number): Promise<void> {
		this.isAsked = true;
		this.#isIgnored = false;
		this.#changes = { keepRecentTokens };
		await new Promise((ended) => ctx.compact({ onComplete: ended, onError: ended }));
		this.#changes = undefined;
	}

	#check(at: "request" | "end"): void {
		this.#isCheckOwed = false;
		this.isWorking = true;
		const keepRecentTokens = this.#tokensToKeep(at);
		this.#changes = keepRecentTokens === undefined ? {} : { keepRecentTokens };
		queueMicrotask(() => {
			this.#changes = undefined;
		});
		this.#isIgnored = keepRecentTokens !== undefined;
		this.isAsked ||= this.#isIgnored;
	}

	/** Every read gets this until one looks at the reserve, so it does not matter which of them is the check. */
	#withoutRoom(settings: Settings, session: AgentSession): Settings {
		const { reserveTokens } = settings;
		const get = (): number => {
			this.#isIgnored = false;
			return session.isCompacting ? reserveTokens : Number.MAX_SAFE_INTEGER;
		};
		return Object.defineProperty(settings, "reserveTokens", { get });
	}
}
