import { definePlugin, plainText } from "../../src/index.ts";
import {
	checkpointRequest,
	framedMaterial,
	jsonBytes,
	MIN_STRETCH_BYTES,
	pack,
	previousAsItems,
	requestCapacity,
	requiredFacts,
	SYSTEM_PROMPT,
	summarizerOf,
	targetWords,
	transcriptBytes,
} from "../../src/kit/index.ts";

const BYTES_PER_WORD = 10;
/** The sentence on what to cover, and the fields of the request around its text. */
const ENVELOPE_BYTES = 600;

/** Splits a transcript that does not fit one summarizer request into stretches of whole messages. */
export default definePlugin({
	name: "stretches",
	apply(hooks) {
		hooks.chunk.tap(async (own, run) => {
			const target = summarizerOf(run);
			if (!target) return undefined;
			const { previous: whole = "" } = run.span;
			const isTooLarge = jsonBytes(whole) > requestCapacity(target.model, run) / 2;
			const previous = isTooLarge ? undefined : run.span.previous;
			const items = isTooLarge ? [...previousAsItems(plainText(whole)), ...own] : own;
			const request = checkpointRequest({ scope: "", previous, facts: await requiredFacts(run, undefined) }, run);
			const promptBytes = jsonBytes([SYSTEM_PROMPT, framedMaterial(previous, ""), request]) + ENVELOPE_BYTES;
			const room = requestCapacity(target.model, run) - promptBytes;
			if (transcriptBytes(items) <= room) return [{ items }];
			// From the second stretch on, the running checkpoint takes the place of the previous one.
			const growth = Math.max(0, targetWords(run) * BYTES_PER_WORD - Buffer.byteLength(previous ?? ""));
			return pack(items, Math.max(MIN_STRETCH_BYTES, room - growth));
		});
	},
});
