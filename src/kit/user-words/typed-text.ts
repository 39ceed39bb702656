/** Tells what a user typed from what they pasted or Pi expanded into their message. */

/** People rarely type more in one go; a longer paragraph is a log, a listing or a document. */
const TYPED_CHARS = 2000;
const TYPED_LINES = 30;
/** Code fences, and the skills and files that Pi expands into a message. Each may be left unclosed. */
const ENCLOSED =
	/^(`{3,1000}|~{3,1000})(?![`~])[^`\n\r\u2028\u2029]*?\r?\n[\s\S]*?(?:^\1|$(?![\s\S]))|^<(skill|file) name="[\s\S]*?(?:<\/\2>|$(?![\s\S]))/gm;

export interface Passage {
	readonly text: string;
	readonly pasted: boolean;
}

/** People introduce a paste on the line before it, and ask their question on the line after. */
function splitParagraph(text: string): Passage[] {
	const lines = text.split(/(?<=\n)/);
	if (text.length <= TYPED_CHARS && lines.length <= TYPED_LINES) return [{ text, pasted: false }];
	const first = lines.shift() ?? "";
	const blank = lines.splice(lines.findLastIndex((line) => line.trim()) + 1).join("");
	const last = (lines.pop() ?? "") + blank;
	return [
		{ text: first, pasted: first.length > TYPED_CHARS },
		{ text: lines.join(""), pasted: true },
		{ text: last, pasted: last.length > TYPED_CHARS },
	];
}

/** A paste with blank lines in it looks like many typed paragraphs, so only those near either end count as typed. */
function demoteMiddle(passages: readonly Passage[]): Passage[] {
	const total = passages.reduce((sum, { text, pasted }) => sum + (pasted ? 0 : text.length), 0);
	let seen = 0;
	return passages.map((passage) => {
		if (passage.pasted) return passage;
		const start = seen;
		seen += passage.text.length;
		return start > TYPED_CHARS * 2 && seen < total - TYPED_CHARS ? { ...passage, pasted: true } : passage;
	});
}

/** Splits a user's message into passages that join up to exactly the message again. */
export function passagesOf(message: string): Passage[] {
	const groups: Passage[][] = [];
	const addProse = (prose: string): void => {
		groups.push(prose.split(/(?<=\n\r?\n)(?![\r\n])/).flatMap(splitParagraph));
	};
	let position = 0;
	for (const { 0: text, index } of message.matchAll(ENCLOSED)) {
		addProse(message.slice(position, index));
		groups.push([{ text, pasted: true }]);
		position = index + text.length;
	}
	addProse(message.slice(position));
	const merged: { text: string; pasted: boolean }[] = [];
	for (const passage of demoteMiddle(groups.flat())) {
		const last = merged.at(-1);
		if (last?.pasted === passage.pasted) last.text += passage.text;
		else if (passage.text) merged.push({ ...passage });
	}
	return merged;
}
