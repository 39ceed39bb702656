/** A checkpoint as the editor shows it: the written text, then each other part between tags of its own. */
import { plainText } from "../../../text/plain-text.ts";
import type { Part } from "./parts.ts";

const TAG_LINE = /^[ \t]*(<|&lt;)(\/?)([\w.-]+)>(.*)/;

/** A line of a part that looks like one of the tags is disarmed, so that it stays a line of that part. */
function shown(text: string, parts: readonly Part[]): string {
	const tags = new Set(parts.map(({ tag }) => tag));
	const disarm = (line: string): string =>
		tags.has(TAG_LINE.exec(line)?.[3] ?? "") ? line.replace("<", "&lt;") : line;
	return plainText(text).split("\n").map(disarm).join("\n").trim();
}

/** Editors turn tabs into spaces, and drop blanks at the ends of lines. */
function isSame(a: string, b: string): boolean {
	const squeezed = (text: string): string => text.replaceAll("\t", "    ").replace(/(?<! ) +$/gm, "");
	return squeezed(a) === squeezed(b);
}

export function editorText(parts: readonly Part[]): string {
	return parts
		.map(({ tag, text }) => (tag ? `<${tag}>\n${shown(text, parts)}\n</${tag}>` : shown(text, parts)))
		.join("\n\n");
}

/** The new text of each part. One whose tags are gone is empty, and all that is outside of tags is the written text. */
export function readEditorText(typed: string, parts: readonly Part[]): string[] {
	const lines = new Map<string | undefined, string[]>(parts.map(({ tag }) => [tag, []]));
	let open: string | undefined;
	for (const line of plainText(typed)
		.replace(/^\ufeff/, "")
		.split("\n")) {
		const [, bracket, closes, tag = "", rest = ""] = TAG_LINE.exec(line) ?? [];
		if (!lines.has(tag) || bracket !== "<") {
			lines.get(open)?.push(lines.has(tag) ? line.replace("&lt;", "<") : line);
			continue;
		}
		if (open && !(closes && open === tag)) break;
		if (closes && !open) throw new Error(`</${tag}> has no line with <${tag}>.`);
		open = closes ? undefined : tag;
		if (rest.trim()) lines.get(open)?.push(rest);
	}
	if (open) throw new Error(`<${open}> has no line with </${open}>.`);
	const texts = parts.map(({ tag, text }) => {
		const now = (lines.get(tag) ?? []).join("\n").trim();
		return isSame(now, plainText(text).trim()) ? text : now;
	});
	if (!texts[0]) throw new Error("The summary is empty. To bring the messages back, run /smart-compaction undo.");
	return texts;
}
