import type { Stretch } from "../../pipeline/data.ts";
import type { Run } from "../../pipeline/run.ts";
import type { Item } from "../../session/items.ts";
import { checkpointRequest, framedMaterial, SYSTEM_PROMPT } from "./instruction.ts";
import { requiredFacts } from "./protected-facts.ts";
import { renderTranscript } from "./transcript.ts";

/** @inline */
interface Transcript {
	readonly items: readonly Item[];
	/** The checkpoint to merge them with. */
	readonly previous: string | undefined;
	/** Says which part of the conversation to cover. */
	readonly scope: string;
	/** The stretch that the items are of, if it is not the last. */
	readonly partial?: Stretch;
}

/** The three texts of a request for the six sections, in the order in which they are sent. */
export async function transcriptPrompt(
	run: Run,
	{ items, previous, scope, partial }: Transcript,
): Promise<{ systemPrompt: string; material: string; instruction: string }> {
	return {
		systemPrompt: SYSTEM_PROMPT,
		material: framedMaterial(previous, renderTranscript(items)),
		instruction: checkpointRequest({ scope, previous, facts: await requiredFacts(run, partial) }, run),
	};
}
