/** The artifacts of a session, stored as custom entries beside the compactions that they belong to. */
import type { Api, Model } from "@earendil-works/pi-ai";
import type { CompactionEntry, ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { defineEntry } from "../../../src/index.ts";
import { newestFirst } from "../../../src/kit/index.ts";
import type { Fingerprint, InputItem } from "./wire.ts";

const artifactEntry = defineEntry<StoredArtifact>("pi-compaction-responses", 1);

export interface Artifact {
	readonly provider: string;
	readonly api: string;
	readonly model: string;
	/** The provider's `compaction` item, unchanged. */
	readonly item: InputItem;
	/** The user's messages that are sent ahead of the item. */
	readonly retained: readonly string[];
	/** The messages that Pi kept and the item covers too. */
	readonly tail: Fingerprint;
}

interface StoredArtifact {
	readonly compactionId: string;
	/** `null` retires the compaction's artifact. */
	readonly artifact: Artifact | null;
}

export interface Attached {
	readonly compaction: CompactionEntry;
	readonly artifact: Artifact;
}

type Sessions = ExtensionContext["sessionManager"];

function isWhole(artifact: Artifact | null | undefined): artifact is Artifact {
	return !!artifact?.item && !!artifact.tail && Array.isArray(artifact.retained);
}

/** The latest compaction on the branch, unless something that precedes it was edited since. */
function uneditedCompaction(sessions: Sessions): CompactionEntry | undefined {
	const editedEarlier = new Set<string>();
	for (const entry of newestFirst(sessions)) {
		if (entry.type === "compaction") return editedEarlier.size === 0 ? entry : undefined;
		if (entry.type === "context_edit") editedEarlier.add(entry.targetId);
		else editedEarlier.delete(entry.id);
	}
	return undefined;
}

export class Artifacts {
	readonly #pi: ExtensionAPI;
	readonly #sessions: Sessions;
	#byCompaction: Map<string, Artifact | null> | undefined;

	constructor(pi: ExtensionAPI, sessions: Sessions) {
		this.#pi = pi;
		this.#sessions = sessions;
	}

	/** The artifact of the branch's latest compaction, if `model` made it. */
	current(model: Model<Api>): Attached | undefined {
		const compaction = this.#index().size > 0 ? uneditedCompaction(this.#sessions) : undefined;
		const artifact = compaction && this.#index().get(compaction.id);
		if (!compaction || !isWhole(artifact)) return undefined;
		const fits = artifact.provider === model.provider && artifact.api === model.api && artifact.model === model.id;
		return fits ? { compaction, artifact } : undefined;
	}

	store(compactionId: string, artifact: Artifact | null): void {
		this.#index().set(compactionId, artifact);
		artifactEntry.append(this.#pi, { compactionId, artifact });
	}

	/** Of all branches, so that `/tree` neither loses an artifact that came late nor revives a retired one. */
	#index(): Map<string, Artifact | null> {
		this.#byCompaction ??= new Map(
			artifactEntry.readAll(this.#sessions.getEntries()).map(({ compactionId, artifact }) => [compactionId, artifact]),
		);
		return this.#byCompaction;
	}
}
