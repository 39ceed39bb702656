/** The counts of failed edits that are in force, and when they are refreshed. */
import { join } from "node:path";
import { messageOf } from "../../../src/index.ts";
import { type Bands, NO_EDITS, sum, type Tally } from "./rule.ts";
import { type Journal, type Journals, readStore, STORE_NAME, writeStore } from "./store.ts";

const REFRESH_AFTER_MS = 5 * 60_000;

/** Of several copies of one session's file, the longest. */
function distinctSessions(journals: Journals): Journal[] {
	const longest = new Map<string, Journal>();
	for (const journal of journals.values()) {
		const { session, offset } = journal;
		if (session && offset >= (longest.get(session)?.offset ?? 0)) longest.set(session, journal);
	}
	return [...longest.values()];
}

function bandsByModel(journals: readonly Journal[]): Map<string, Bands> {
	const models = new Map<string, Tally[]>();
	for (const count of journals.flatMap(({ counts }) => counts)) {
		const bands = models.get(count.model) ?? [];
		bands[count.band] = sum(bands[count.band] ?? NO_EDITS, count);
		models.set(count.model, bands);
	}
	return new Map([...models].map(([model, bands]) => [model, Array.from(bands, (band) => band ?? NO_EDITS)]));
}

export class Calibration {
	readonly path: string;
	models: ReadonlyMap<string, Bands> = new Map();
	sessions = 0;
	/** Why the last scan could not be finished or stored. */
	problem: string | undefined;
	readonly #agentDir: string;
	readonly #signal: AbortSignal;
	#stored: ReturnType<typeof readStore> | undefined;
	#scanning: Promise<void> = Promise.resolve();
	#refreshedAt = -Infinity;

	constructor(agentDir: string, signal: AbortSignal) {
		this.#agentDir = agentDir;
		this.#signal = signal;
		this.path = join(agentDir, STORE_NAME);
	}

	/** Puts the stored counts in force, once, without waiting for a scan. */
	load(): ReturnType<typeof readStore> {
		this.#stored ??= readStore(this.path).then((stored) => {
			this.#publish(stored.journals);
			return stored;
		});
		return this.#stored;
	}

	refreshIfOld(sessionDir: string): void {
		if (performance.now() - this.#refreshedAt > REFRESH_AFTER_MS) void this.refresh(sessionDir);
	}

	/** Scans, after any scan under way. It never rejects, and stops when the signal aborts. */
	refresh(sessionDir: string): Promise<void> {
		this.#refreshedAt = performance.now();
		this.#scanning = this.#scanning
			.then(() => this.#scan(sessionDir))
			.catch((error: unknown) => {
				this.problem = `The scan did not finish: ${messageOf(error)}`;
			});
		return this.#scanning;
	}

	async #scan(sessionDir: string): Promise<void> {
		const [{ journals, isNewer }, { scan, sessionFiles }] = await Promise.all([this.load(), import("./scan.ts")]);
		this.problem = isNewer ? "The file is from a newer version and is left as it is. Update the extension." : undefined;
		const save = async (): Promise<void> => {
			if (isNewer) return;
			await writeStore(this.path, journals).catch((error: unknown) => {
				this.problem = `The counts cannot be saved, so each session scans anew: ${messageOf(error)}`;
			});
		};
		await scan(journals, await sessionFiles(this.#agentDir, sessionDir), this.#signal, save);
		this.#publish(journals);
	}

	#publish(journals: Journals): void {
		const sessions = distinctSessions(journals);
		this.sessions = sessions.length;
		this.models = bandsByModel(sessions);
	}
}
