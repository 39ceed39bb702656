/** What fills a session's context, and what its compactions did. It loads no plugin and no config. */
import { getAgentDir } from "@earendil-works/pi-coding-agent";
import { type PipelineRecord, storedDetails } from "../pipeline/record.ts";
import { type StandingCompaction, standingCompactions } from "../session/checkpoints.ts";
import { type ContextPart, partsOf } from "../session/context-chart.ts";
import { Meter, textTokens } from "../session/meter.ts";
import { modelName } from "../session/models.ts";
import type { Damage } from "./damage.ts";
import type { SetupOptions } from "./headless-pi.ts";
import { type OpenOptions, openSession } from "./open-session.ts";
import { loadModels, sessionModel } from "./pi-setup.ts";

/** The options of {@link inspectSession}. */
export type InspectOptions = Omit<OpenOptions, "cwd"> & Pick<SetupOptions, "agentDir">;

/** A compaction on the current branch that has not been undone. Only this package records sizes after, times and a trace. */
export interface PastCompaction
	extends Partial<Pick<PipelineRecord, "reason" | "source" | "tokensAfter" | "durationMs" | "stages" | "trace">> {
	readonly entryId: string;
	readonly timestamp: string;
	/** The preset, `pi` or `another extension`. */
	readonly writtenBy: string;
	readonly tokensBefore: number;
	/** Of the checkpoint as it stands, after any `edit` or `redo`. */
	readonly summaryChars: number;
	readonly summaryTokens: number;
	readonly revised?: "edited" | "written again";
	/** In dollars. */
	readonly cost?: number;
}

/** What {@link inspectSession} found. */
export interface SessionReport {
	/** The version of this object's format. */
	readonly v: 1;
	readonly formatVersion: number;
	readonly entries: number;
	/** The model last used, as `provider/id`, and its window if Pi knows it. */
	readonly model: string;
	readonly contextWindow?: number;
	/** By the provider's counts, where they can be believed. */
	readonly contextTokens: number;
	/** Largest first. */
	readonly parts: readonly ContextPart[];
	readonly compactions: readonly PastCompaction[];
	readonly damage: readonly Damage[];
}

function pastCompaction({ entry, inForce, revised }: StandingCompaction, meter: Meter): PastCompaction {
	const { preset, reason, source, tokensBefore, tokensAfter, durationMs, stages, trace, usage } =
		storedDetails(entry)?.pipeline ?? {};
	return {
		entryId: entry.id,
		timestamp: entry.timestamp,
		writtenBy: preset ?? (entry.fromHook ? "another extension" : "pi"),
		tokensBefore: tokensBefore ?? entry.tokensBefore,
		summaryChars: inForce.summary.length,
		summaryTokens: textTokens(inForce.summary, meter),
		revised,
		cost: (usage ?? entry.usage)?.cost?.total,
		...{ reason, source, tokensAfter, durationMs, stages, trace },
	};
}

/** Reads a session file and reports on its current branch. The file is never changed. */
export async function inspectSession(path: string, options: InspectOptions = {}): Promise<SessionReport> {
	const { manager, version, entries, damage } = await openSession(path, options);
	const model = sessionModel(manager, await loadModels(options.agentDir ?? getAgentDir()));
	const branch = manager.getBranch();
	const meter = Meter.of(branch);
	return {
		v: 1,
		formatVersion: version,
		entries: entries.length,
		model: modelName(model),
		contextWindow: model.contextWindow || undefined,
		contextTokens: meter.tokens,
		parts: partsOf(manager.buildSessionProjection().entries, meter.sizes),
		compactions: standingCompactions(branch).map((one) => pastCompaction(one, meter)),
		damage,
	};
}

export type { ContextPart };
