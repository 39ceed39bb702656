import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type IgnoredConfig, saveTrust } from "../config/trust.ts";
import { notify } from "../pi/notices.ts";
import { messageOf } from "../text/format.ts";
import { oneLine } from "../text/plain-text.ts";

const NO = "No, ignore it";
const YES = "Yes, trust this project";

/** Brings up a project's untrusted files once per session: as a question where there is a UI, else as a notice. */
export class TrustPrompt {
	readonly #agentDir: string;
	readonly #onTrusted: (ctx: ExtensionContext) => Promise<void>;
	readonly #closed = new AbortController();
	readonly #raised = new Set<string>();

	constructor(agentDir: string, onTrusted: (ctx: ExtensionContext) => Promise<void>) {
		this.#agentDir = agentDir;
		this.#onTrusted = onTrusted;
	}

	raise(ignored: IgnoredConfig | undefined, ctx: ExtensionContext): void {
		if (!ignored || ignored.reason === "declined" || this.#raised.has(ignored.directory)) return;
		this.#raised.add(ignored.directory);
		if (ignored.reason === "blocked" || !ctx.hasUI) {
			notify(ctx, ignored.notice, "warning");
			return;
		}
		// Never awaited: RPC mode reads no input until `session_start` has returned, and a client may not answer at all.
		this.#ask(ignored, ctx).catch((error: unknown) => notify(ctx, messageOf(error), "error"));
	}

	close(): void {
		this.#closed.abort();
	}

	async #ask({ file, directory, notice }: IgnoredConfig, ctx: ExtensionContext): Promise<void> {
		const question = `Use this project's compaction config?\n${oneLine(file)}\n\nIt can run code, and decides what is masked and where your conversation is sent.`;
		// "No" comes first, so that an Enter meant for the editor cannot say yes.
		const answer = await ctx.ui.select(question, [NO, YES], { signal: this.#closed.signal });
		if (this.#closed.signal.aborted) return;
		if (answer === YES || answer === NO) await saveTrust(this.#agentDir, [directory], answer === YES);
		if (answer !== YES) return notify(ctx, notice);
		await this.#onTrusted(ctx);
		notify(ctx, `Trusted ${oneLine(directory)}. To undo that, run /smart-compaction untrust.`);
	}
}
