/** The text form in which a summarizer reads the conversation. */

import type { Item } from "../../session/items.ts";
import { escapeTags, head, oneLine } from "../../text/plain-text.ts";
import { commandOf, pathOf } from "../tools/calls.ts";

function timeOf(timestamp: number): string | undefined {
	return new Date(timestamp).toJSON()?.slice(0, 19).replace("T", " ");
}

function attribute(name: string, value: string | number | undefined): string {
	return value === undefined ? "" : ` ${name}="${value}"`;
}

/** A value from a tool or an extension, which must not end its attribute. */
function quoted(value: string | undefined): string | undefined {
	if (value === undefined) return undefined;
	return head(oneLine(head(String(value), 200)), 80)
		.replaceAll('"', "'")
		.replaceAll("<", "&lt;");
}

function render(item: Item): string {
	const { kind, tool, failed, repeats } = item;
	const isOutput = kind === "result" || kind === "shell";
	const attributes = [
		attribute("kind", kind),
		attribute("tool", kind === "shell" ? undefined : quoted(tool?.name)),
		attribute("type", quoted(item.customType)),
		// Its call may have been folded into an earlier copy.
		attribute("of", kind === "result" ? quoted(pathOf(item) ?? commandOf(item)) : undefined),
		attribute("status", failed ? "FAILED" : undefined),
		// Times let the reader place the last copy of a repeated entry among the others.
		attribute("at", kind === "user" || isOutput ? timeOf(item.timestamp) : undefined),
		attribute("copies", repeats?.copies),
		attribute("last", repeats && timeOf(repeats.lastTimestamp)),
	];
	return `<entry${attributes.join("")}>\n${escapeTags(item.text)}\n</entry>\n`;
}

/** An item is rendered to size its stretch, to be sent, and to be measured. */
const rendered = new WeakMap<Item, string>();

export function renderItem(item: Item): string {
	const text = rendered.get(item) ?? render(item);
	rendered.set(item, text);
	return text;
}

/** Items as a summarizer reads them. */
export function renderTranscript(items: readonly Item[]): string {
	return items.map(renderItem).join("");
}
