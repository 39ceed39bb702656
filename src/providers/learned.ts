/** What servers have taught a session by refusing its requests. It outranks what a model's name or entry says. */
import type { ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";
import type { SessionView } from "../session/view.ts";
import type { Settings } from "../settings/schema.ts";
import { fieldsOf } from "../text/fields.ts";

const BYTES_ENTRY = "pi-compaction-byte-limit";

/** The latest of each. */
export interface Learned {
	/** The most bytes of a request, by provider. */
	readonly bytes: ReadonlyMap<string | undefined, number>;
}

export function isLesson(entry: SessionEntry): entry is SessionEntry & { type: "custom" } {
	return entry.type === "custom" && entry.customType === BYTES_ENTRY && fieldsOf(entry.data).v === 1;
}

export function learnedOf(branch: readonly SessionEntry[]): Learned {
	const bytes = new Map<string | undefined, number>();
	for (const entry of branch.filter(isLesson)) {
		const data = entry.data as { provider: string; bytes: number };
		bytes.set(data.provider, data.bytes);
	}
	return { bytes };
}

/** Stores the most bytes that a provider takes in a request. */
export function learnByteLimit(pi: ExtensionAPI, provider: string, bytes: number): void {
	pi.appendEntry(BYTES_ENTRY, { v: 1, provider, bytes });
}

/** `maxRequestBytes`, or else what a 413 taught this session. */
export function byteLimitOf({ settings, session }: { settings: Settings; session: SessionView }): number | undefined {
	return settings.maxRequestBytes ?? learnedOf(session.branch).bytes.get(session.model?.provider);
}
