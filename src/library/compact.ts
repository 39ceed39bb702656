/** Compacts a session file as `/compact` in Pi would, without changing it. */

import { existsSync } from "node:fs";
import type { CompactionResult, SessionEntry } from "@earendil-works/pi-coding-agent";
import { manualFailureOf } from "../pi/manual-compaction.ts";
import { NoDraftError } from "../pipeline/errors.ts";
import { storedDetails } from "../pipeline/record.ts";
import { piCompaction } from "../session/cut.ts";
import { formatCount, messageOf } from "../text/format.ts";
import type { Damage } from "./damage.ts";
import { SessionError } from "./errors.ts";
import { type HeadlessPi, type SetupOptions, withHeadlessPi } from "./headless-pi.ts";
import { type OpenOptions, openSession } from "./open-session.ts";
import { restrictModels } from "./restrict-models.ts";
import { withNewFile, writeSession } from "./write-session.ts";

/** The options of {@link compactSession}. */
export interface CompactOptions extends SetupOptions, OpenOptions {
	/** What the summary should attend to: the text after `/compact`. */
	readonly instructions?: string;
	/** A file to create, with the whole session and the new checkpoint, for Pi to resume. It must not exist. */
	readonly out?: string;
}

/** What {@link compactSession} did. */
export interface CompactedSession {
	/** The version of this object's format. */
	readonly v: 1;
	/** The preset, or `pi` if Pi's own summarizer took over. */
	readonly writtenBy: string;
	/** The checkpoint. */
	readonly summary: string;
	readonly firstKeptEntryId: string;
	readonly tokensBefore: number;
	/** In the provider's tokens, as the session's counts show them. */
	readonly tokensAfter: number;
	readonly durationMs: number;
	/** In dollars, of all attempts. */
	readonly cost: number;
	/** The `details` of the compaction entry. */
	readonly details: unknown;
	readonly damage: readonly Damage[];
}

export const OTHER_MODEL = "Choose another summarizer with --model. --preset extractive needs none.";

function costOf(entries: readonly SessionEntry[]): number {
	return entries.reduce((sum, entry) => sum + (("usage" in entry && entry.usage?.cost.total) || 0), 0);
}

function explain({ session, runtime }: HeadlessPi, error: unknown): SessionError {
	if (manualFailureOf(messageOf(error)) === "nothing-to-compact") {
		const kept = formatCount(
			piCompaction({ piSettings: runtime.pi.getSettings(), model: session.model }).keepRecentTokens,
		);
		const cause = `a compaction keeps the newest ${kept} tokens, and no conversation is older or has been added since the last one`;
		return new SessionError("nothing-to-compact", `Nothing to compact: ${cause}. --keep-recent keeps less.`);
	}
	const wasCancelled = manualFailureOf(messageOf(error)) === "cancelled";
	const cause = wasCancelled ? (runtime.problem ?? runtime.compactor.lastError ?? error) : error;
	// The last attempt is often on the session's model, which would hide why the chosen one failed.
	const failures = cause instanceof NoDraftError ? cause.failures.map(({ message }) => message) : [];
	const causes = failures.length > 0 ? [...new Set(failures)] : [messageOf(cause)];
	const advice = failures.length > 0 || !wasCancelled ? [OTHER_MODEL] : [];
	return new SessionError("failed", [`Compaction failed. ${causes.join("\n")}`, ...advice].join("\n"));
}

/** Runs Pi's manual compaction, and turns its failures into errors that name the cause. */
export async function runCompaction(pi: HeadlessPi, options: CompactOptions): Promise<CompactionResult> {
	const { session } = pi;
	const { signal, onWarning } = options;
	const abort = (): void => session.abortCompaction();
	signal?.throwIfAborted();
	signal?.addEventListener("abort", abort);
	// Until it has started, Pi has no compaction to abort.
	const unsubscribe = session.subscribe(({ type }) => type === "compaction_start" && signal?.aborted && abort());
	try {
		const result = await session.compact(options.instructions);
		for (const message of pi.errors.splice(0)) onWarning?.(message);
		return result;
	} catch (error) {
		signal?.throwIfAborted();
		throw explain(pi, error);
	} finally {
		unsubscribe();
		signal?.removeEventListener("abort", abort);
	}
}

async function compact(path: string, options: CompactOptions): Promise<CompactedSession> {
	const { manager, damage } = await openSession(path, options);
	const compacted = await withHeadlessPi(manager, options, async (pi): Promise<CompactedSession> => {
		const model = restrictModels(pi, options);
		if (model && !pi.models.hasConfiguredAuth(model.provider)) {
			throw new SessionError("input", `Pi has no login or key for ${model.provider}. Run /login in Pi.`);
		}
		const known = manager.getEntries().length;
		const startedAt = performance.now();
		const result = await runCompaction(pi, options);
		const added = manager.getEntries().slice(known);
		return {
			v: 1,
			writtenBy: storedDetails(added.find(({ type }) => type === "compaction"))?.pipeline?.preset ?? "pi",
			summary: result.summary,
			firstKeptEntryId: result.firstKeptEntryId,
			tokensBefore: result.tokensBefore,
			tokensAfter: pi.runtime.requireConnection().scheduler.gauge.read(manager).tokens,
			durationMs: Math.round(performance.now() - startedAt),
			cost: costOf(added),
			details: result.details,
			damage,
		};
	});
	if (options.out === undefined) return compacted;
	await writeSession(options.out, manager, path, options.signal);
	if (!existsSync(manager.getCwd())) {
		options.onWarning?.(
			`The session's project, ${manager.getCwd()}, is gone. Pi will ask for another; --cwd names one.`,
		);
	}
	return compacted;
}

/**
 * Compacts the session in a file, with the user's settings, config, models and logins. The file is never changed.
 * Throws a {@link SessionError}, or the signal's reason.
 */
export function compactSession(path: string, options: CompactOptions = {}): Promise<CompactedSession> {
	return options.out === undefined ? compact(path, options) : withNewFile(options.out, () => compact(path, options));
}
