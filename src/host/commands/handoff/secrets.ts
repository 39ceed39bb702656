/** The credentials that a handoff carries. What gives them away, such as a file that was read, may stay behind. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { isDistinctive } from "../../../kit/secrets/literals.ts";
import { maskEach } from "../../../kit/secrets/secrets.ts";
import { timeSlices } from "../../../kit/time-slices.ts";
import { stringsIn } from "../../../text/fields.ts";

const SCANNED_AT_ONCE = 50;
const NOT_TEXT = /^(?:data|type|role|id|timestamp)$|(?:Id|Signature)$/;

/** It takes a second for 25 MB, so it begins at once, and runs while the summarizer writes. */
export class SecretScan {
	readonly #sessions: ExtensionContext["sessionManager"];
	readonly #found = new Set<string>();
	readonly #begun: Promise<void>;
	#scanned = 0;
	#isStopped = false;

	constructor(sessions: ExtensionContext["sessionManager"]) {
		this.#sessions = sessions;
		// An error shows again when `within` goes on from there.
		this.#begun = this.#catchUp().catch(() => {});
	}

	/** The session's credentials that stand somewhere in `kept`. */
	async within(kept: unknown): Promise<string[]> {
		await this.#begun;
		await this.#catchUp();
		const json = JSON.stringify(kept);
		const isKept = (secret: string): boolean => json.includes(JSON.stringify(secret).slice(1, -1));
		return [...this.#found].filter((secret) => isDistinctive(secret) && isKept(secret));
	}

	stop(): void {
		this.#isStopped = true;
	}

	async #catchUp(): Promise<void> {
		const [entries, pause] = [this.#sessions.getEntries(), timeSlices()];
		while (this.#scanned < entries.length && !this.#isStopped) {
			const batch = entries.slice(this.#scanned, this.#scanned + SCANNED_AT_ONCE);
			const texts = [...stringsIn(batch)].flatMap(([key, text]) => (NOT_TEXT.test(key) ? [] : text));
			await maskEach(texts, this.#found);
			this.#scanned += batch.length;
			await pause();
		}
	}
}
