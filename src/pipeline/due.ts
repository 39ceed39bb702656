/** What a trigger is told, and what it answers. `src/schedule` asks and acts. */
import type { Api, Model } from "@earendil-works/pi-ai";
import type { Lesson } from "../providers/learned.ts";
import type { Limits } from "../session/limits.ts";
import type { Settings } from "../settings/schema.ts";
import type { Host } from "./host.ts";

/**
 * `prepare`: write a draft in the background, to be used as soon as it is ready. `compact`: the agent waits for a
 * checkpoint. `hold`: neither, nor Pi's threshold. An overflow and `/compact` are never held.
 */
export type Due = "prepare" | "compact" | "hold";

/** The context at one point of a session. Its methods walk the context, so call them only past a limit. */
export interface Moment {
	/** Before a request of the agent, at the end of its run, or a little later, when only `prepare` has an effect. */
	readonly at: "request" | "end" | "idle";
	/** The size of the next request, with a prompt that is about to join it. */
	readonly tokens: number;
	/** The size of the checkpoint in force; 0 if there is none. */
	readonly checkpointTokens: number;
	readonly limits: Limits;
	readonly model: Model<Api> | undefined;
	readonly settings: Settings;
	/** `maxRequestBytes`, or what the provider has taught this session. */
	readonly byteLimit: number | undefined;
	/** What the model's server has taught this session. `model` and `limits` already have its window. */
	readonly lesson: Lesson;
	/** The cut of a checkpoint that the agent has seen, but that is stored only when its turn ends. */
	readonly pendingCut: string | undefined;
	/** The size of the context's messages in a request. */
	bytes(): number;
	/** As `SessionView.tokenRatio`. */
	tokenRatio(): number;
	/** The share of the context that a compaction would replace now, from 0 to 1. */
	replaceable(): number;
	/** What has been added since the last compaction. Nothing if there was none on this model. */
	growth(): { readonly tokens: number; readonly bytes: number } | undefined;
}

/** Gets the answer so far, which starts as `compact` at Pi's own threshold. It cannot be async. */
export type DueStep = (due: Due | undefined, moment: Moment, host: Host) => Due | undefined;
