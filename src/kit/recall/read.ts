/** One page of any entry on the branch. It needs no index. */
import type { ImageContent } from "@earendil-works/pi-ai";
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { historyOf } from "../../session/messages.ts";
import { formatTime } from "../../text/format.ts";
import { clip, fence, head, oneLine } from "../../text/plain-text.ts";
import { loggedParts } from "../log.ts";
import { type Attribute, type Entry, entriesOf, logEntry, type Part, passagesOf } from "./passages.ts";

const LOG_ID = /^log-(\d+)(?:-(\d+))?$/i;
/** Shared by the results of an entry's calls. */
const RESULT_CHARS = 2400;
/** More messages than a turn has. */
const NEAR = 100;

/** The entry, and the text that places it among its neighbours. */
function find(branch: readonly SessionEntry[], id: string, attribute: Attribute): [Entry | undefined, string] {
	const [, first, last = first] = LOG_ID.exec(id) ?? [];
	if (first) {
		const parts = loggedParts(branch).slice(Math.max(0, Number(first) - 1), Number(last));
		return [parts.length > 0 ? logEntry(id, parts) : undefined, ""];
	}
	const history = historyOf({ branch });
	const at = history.findIndex(({ entryId }) => entryId === id);
	const near = [...entriesOf(history.slice(Math.max(0, at - NEAR), at + NEAR), attribute)];
	const own = near.findIndex((entry) => entry.id === id);
	const [before, after] = [near[own - 1], near[own + 1]];
	const neighbours = [before && `before it: ${oneLine(before.id)}`, after && `after it: ${oneLine(after.id)}`];
	return [near[own], ["", `#${at + 1}`, ...neighbours.filter(Boolean)].join(" · ")];
}

export function readEntry(branch: readonly SessionEntry[], id: string, page: number, attribute: Attribute): string {
	const [entry, place] = find(branch, id, attribute);
	const name = JSON.stringify(head(oneLine(id), 40));
	if (!entry) throw new Error(`This branch has no readable entry ${name}. Search with \`query\` to get an id.`);
	const shown = new Map<Part, string>();
	let pages = 1;
	for (const passage of passagesOf(entry)) {
		pages = passage.page;
		if (pages === page) shown.set(passage.part, (shown.get(passage.part) ?? "") + passage.text);
	}
	if (page > pages) throw new Error(`Entry ${name} ends with page ${pages}.`);
	const chars = RESULT_CHARS / [...shown.keys()].filter(({ result }) => result).length;
	const parts = [...shown].map(([{ label, result }, text]) => {
		const outcome =
			result && `\n→ ${result.label}, id ${oneLine(result.id)}\n${fence(clip(result.text, chars / 2, chars / 2))}`;
		return `${label}\n${fence(text)}${outcome ?? ""}`;
	});
	const heading = `id ${oneLine(id)} · ${formatTime(entry.timestamp)} UTC · page ${page} of ${pages}${place}`;
	return [heading, ...(parts.length > 0 ? parts : ["It has no text."])].join("\n\n");
}

/** What the user attached to a message, or a tool returned: a screenshot cannot be taken again. */
export function imagesOf(branch: readonly SessionEntry[], id: string): ImageContent[] {
	const message = historyOf({ branch }).find(({ entryId }) => entryId === id)?.message;
	if ((message?.role !== "user" && message?.role !== "toolResult") || typeof message.content === "string") return [];
	return message.content.filter((block) => block.type === "image");
}
