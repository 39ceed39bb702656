import { definePlugin, head, type Item, plainText } from "../../src/index.ts";
import {
	jsonBytes,
	pack,
	requestCapacity,
	summarizerOf,
	targetWords,
	transcriptBytes,
	transcriptPrompt,
} from "../../src/kit/index.ts";

const PART_CHARS = 1000;
const BYTES_PER_WORD = 10;
/** The sentence on what to cover, and the fields of the request around its text. */
const ENVELOPE_BYTES = 600;

/** For a previous checkpoint that is too large to go with one request, as after a switch to a smaller model. */
function previousAsItems(previous: string): Item[] {
	const items: Item[] = [];
	for (let rest = previous; rest; ) {
		const start = head(rest, PART_CHARS) || rest.slice(0, PART_CHARS);
		const text = start.slice(0, start.lastIndexOf("\n") + 1) || start;
		items.push({
			entryId: `previous-${items.length}`,
			kind: "notice",
			customType: "part of the previous checkpoint",
			text,
			timestamp: 0,
		});
		rest = rest.slice(text.length);
	}
	return items;
}

/** Splits a transcript that does not fit one summarizer request into stretches of whole messages. */
export default definePlugin({
	name: "stretches",
	skippable: true,
	apply(hooks) {
		hooks.chunk.tap(async (own, run) => {
			const target = summarizerOf(run);
			if (!target) return undefined;
			const { previous: whole = "" } = run.span;
			const isTooLarge = jsonBytes(whole) > requestCapacity(target.model, run) / 2;
			const previous = isTooLarge ? undefined : run.span.previous;
			const items = isTooLarge ? [...previousAsItems(plainText(whole)), ...own] : own;
			const prompt = await transcriptPrompt(run, { items: [], previous, scope: "" });
			const promptBytes = jsonBytes(Object.values(prompt)) + ENVELOPE_BYTES;
			const room = requestCapacity(target.model, run) - promptBytes;
			if (transcriptBytes(items) <= room) return [{ items, holdsPrevious: isTooLarge }];
			// From the second stretch on, the running checkpoint takes the place of the previous one.
			const growth = Math.max(0, targetWords(run) * BYTES_PER_WORD - Buffer.byteLength(previous ?? ""));
			const stretches = pack(items, room - growth);
			return stretches.map((stretch, index) => ({ ...stretch, holdsPrevious: isTooLarge && index === 0 }));
		});
	},
});
