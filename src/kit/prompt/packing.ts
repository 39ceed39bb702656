/** Packs items into stretches of whole messages. */

import type { Stretch } from "../../pipeline/data.ts";
import { jsonBytes } from "../../providers/bytes.ts";
import type { Item } from "../../session/items.ts";
import { clip } from "../../text/plain-text.ts";
import { renderItem } from "./transcript.ts";

/** A stretch smaller than this could say nothing of use. */
const MIN_STRETCH_BYTES = 1500;

const sizes = new WeakMap<Item, number>();

/** The size of items in a request. */
export function transcriptBytes(items: readonly Item[]): number {
	let bytes = 0;
	for (const item of items) {
		if (!sizes.has(item)) sizes.set(item, jsonBytes(renderItem(item)));
		bytes += sizes.get(item) ?? 0;
	}
	return bytes;
}

/** Cuts the longest items of one message until it fits, and if it has too many, drops those in the middle. */
function shrink(message: readonly Item[], maxBytes: number): readonly Item[] {
	let items = message;
	for (let chars = maxBytes; chars > 100 && transcriptBytes(items) > maxBytes; chars *= 0.75) {
		items = message.map((item) => ({ ...item, text: clip(item.text, chars / 2, chars / 2) }));
	}
	const [first] = items;
	for (let each = items.length >> 2; first && transcriptBytes(items) > maxBytes && items.length > 1; each >>= 1) {
		const note: Item = { ...first, kind: "notice", text: `[${message.length - 2 * each} entries left out]` };
		items = [...items.slice(0, each), note, ...items.slice(items.length - each)];
	}
	return items;
}

/**
 * Stretches that fit `wantedBytes`, or 1,500 if that is more, oldest first. Every message lands in exactly one; one
 * that is larger than a stretch is excerpted.
 */
export function pack(items: readonly Item[], wantedBytes: number): Stretch[] {
	const maxBytes = Math.max(MIN_STRETCH_BYTES, wantedBytes);
	const stretches: { items: Item[] }[] = [];
	let room = 0;
	for (const whole of Map.groupBy(items, (item) => item.entryId).values()) {
		const message = shrink(whole, maxBytes);
		const bytes = transcriptBytes(message);
		if (bytes > room) {
			stretches.push({ items: [] });
			room = maxBytes;
		}
		for (const item of message) stretches.at(-1)?.items.push(item);
		room -= bytes;
	}
	return stretches.length > 0 ? stretches : [{ items: [] }];
}
