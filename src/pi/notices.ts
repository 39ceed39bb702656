/** Everything that the user sees of a compaction while and after it runs. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { Checkpoint } from "../pipeline/data.ts";
import type { NoticeLevel } from "../pipeline/host.ts";
import type { Progress } from "../pipeline/job.ts";
import type { PipelineRecord } from "../pipeline/record.ts";
import { formatCost, formatCount, formatDuration } from "../text/format.ts";
import { oneLine, plainText } from "../text/plain-text.ts";

const STATUS_KEY = "smart-compaction";

/** Pi's API throws once its session has ended. From a timer or a background promise, that would end Pi. */
export function unlessEnded(action: () => void): void {
	try {
		action();
	} catch {
		// There is no session left to tell.
	}
}

export function notify(ctx: ExtensionContext, message: string, level: NoticeLevel = "info"): void {
	unlessEnded(() => {
		if (ctx.hasUI) ctx.ui.notify(plainText(message), level);
		else if (level !== "info") process.stderr.write(`${plainText(message)}\n`);
	});
}

/** Notices that wait until Pi has stored a checkpoint: the terminal then redraws the chat, which would wipe them. */
export class DeferredNotices {
	readonly #waiting: (() => void)[] = [];

	constructor(pi: ExtensionAPI) {
		const flush = (): void => {
			for (const show of this.#waiting.splice(0)) show();
		};
		// Pi redraws after these three events, and before the other two.
		pi.on("session_compact", () => afterRedraw(flush));
		pi.on("session_compact_failed", () => afterRedraw(flush));
		pi.on("session_tree", () => afterRedraw(flush));
		pi.on("turn_start", flush);
		pi.on("agent_settled", flush);
	}

	add(ctx: ExtensionContext, message: string, level?: NoticeLevel): void {
		unlessEnded(() => {
			if (ctx.mode === "tui") this.#waiting.push(() => notify(ctx, message, level));
			else notify(ctx, message, level);
		});
	}
}

/** The status line of a running compaction, redrawn every second. */
export class ProgressLine {
	readonly startedAt = performance.now();
	readonly #ctx: ExtensionContext;
	readonly #timer = setInterval(() => this.update({}), 1000).unref();
	#progress: Progress = {};

	constructor(ctx: ExtensionContext) {
		this.#ctx = ctx;
		this.update({});
	}

	update(change: Progress): void {
		this.#progress = { ...this.#progress, ...change };
		const { phrase, attempt, model } = this.#progress;
		const seconds = Math.floor((performance.now() - this.startedAt) / 1000);
		const parts = ["Compacting", phrase, attempt && `attempt ${attempt}`, model, `${seconds} s`];
		unlessEnded(() => this.#ctx.ui.setStatus(STATUS_KEY, oneLine(parts.filter(Boolean).join(" · "))));
	}

	clear(): void {
		clearInterval(this.#timer);
		unlessEnded(() => this.#ctx.ui.setStatus(STATUS_KEY, undefined));
	}
}

/** Shows in the footer what has become of a draft. */
export function showDraft(ctx: ExtensionContext, state: "writing" | "ready" | undefined): void {
	const text = state && { writing: "Drafting a checkpoint…", ready: "Checkpoint draft ready" }[state];
	unlessEnded(() => ctx.ui.setStatus(`${STATUS_KEY}-draft`, text));
}

/** The one line that follows a compaction. */
export function outcomeLine({ tokensBefore, details }: Checkpoint): string {
	const { tokensAfter, durationMs, usage, reason } = details.pipeline as PipelineRecord;
	const time = `${formatDuration(durationMs)}${reason === "background" ? " in the background" : ""}`;
	return `Compacted ${formatCount(tokensBefore)} → ${formatCount(tokensAfter)} tokens · ${time} · ${formatCost(usage.cost.total)}`;
}

/** Shows the result of a command. Without a UI it goes to stderr: Pi keeps stdout for the model's answer. */
export function respond(ctx: ExtensionContext, text: string, level: NoticeLevel = "info"): void {
	unlessEnded(() => notify(ctx, text, ctx.hasUI ? level : "warning"));
}

/** Pi tells its clients of a compaction's end after its extensions. The terminal then redraws, wiping what they showed. */
export function afterRedraw(action: () => void): void {
	setImmediate(() => unlessEnded(action));
}

/** Resumes an agent that was stopped. */
export const CONTINUE_MESSAGE = {
	customType: "smart-compaction-continue",
	content: "Continue.",
	display: true,
} as const;
