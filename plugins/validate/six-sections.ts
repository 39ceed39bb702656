import { definePlugin, scanLines } from "../../src/index.ts";
import { ownText } from "../../src/kit/index.ts";

const SECTION_COUNT = 6;
/** The number, after an optional word such as "Section", then a full stop, bracket, colon, dash or space. */
const NUMBER = String.raw`(?:\p{L}{1,12} ?|§ ?|\p{Extended_Pictographic}\uFE0F? ?)?\(?([1-9])(?!\.?\d)[.):、．：\-–— *]`;
/** The ways in which models mark a section. A list item can look like either of the last two. */
const STYLES = [
	["heading", new RegExp(String.raw`^ {0,3}#{1,6}\s{0,4}(?:\*\*|__)?${NUMBER}`, "u")],
	["bold", new RegExp(String.raw`^ {0,3}(?:\*\*|__)${NUMBER}`, "u")],
	["bold item", /^([1-9])[.)、] ?(?:\*\*|__)/],
	["plain item", /^([1-9])[.)、．](?!\d)/],
] as const;

interface Candidate {
	readonly number: number;
	readonly style: (typeof STYLES)[number][0];
	/** The heading level, or 0. */
	readonly level: number;
	readonly line: number;
}

function candidateAt(text: string, line: number): Candidate | undefined {
	for (const [style, pattern] of STYLES) {
		const number = pattern.exec(text)?.[1];
		if (number) return { number: Number(number), style, level: /^ *(#*)/.exec(text)?.[1]?.length ?? 0, line };
	}
	return undefined;
}

/** Follows 1, 2, 3… from `first` on, and steps over any list that starts again at 1 inside a section. */
function sequenceFrom(first: Candidate, candidates: readonly Candidate[], lines: readonly string[]): Candidate[] {
	const isMarked = ({ style }: Candidate): boolean => style === "heading" || style === "bold";
	const sections = [first];
	let inner: Candidate | undefined;
	for (const candidate of candidates) {
		if (candidate.line <= first.line || (isMarked(first) ? !isMarked(candidate) : candidate.style !== first.style))
			continue;
		const isNext = candidate.number === sections.length + 1;
		const continuesInner =
			inner?.style === candidate.style && inner.level === candidate.level && inner.number + 1 === candidate.number;
		const looksLikeFirst = candidate.style === first.style && candidate.level === first.level;
		const standsApart = looksLikeFirst && (isMarked(first) || !lines[candidate.line - 1]?.trim());
		if (isNext && (!continuesInner || standsApart)) {
			sections.push(candidate);
			inner = undefined;
		} else if (candidate.number === 1 || continuesInner) {
			inner = candidate;
		}
	}
	return sections.slice(0, SECTION_COUNT);
}

function problemOf(text: string): string | undefined {
	const scanned = scanLines(text).lines;
	const lines = scanned.map((line) => line.text);
	const candidates = scanned.flatMap(({ text, fenced }, line) => (fenced ? [] : (candidateAt(text, line) ?? [])));
	const ones = candidates.filter(({ number }) => number === 1);
	const first = ones.find(({ style }) => style === "heading") ?? ones.find(({ style }) => style === "bold") ?? ones[0];
	const sections = first ? sequenceFrom(first, candidates, lines) : [];
	if (!first || sections.length < SECTION_COUNT) return `section ${sections.length + 1} of six is missing`;

	const hasLinesBelow = sections.map(({ line }, index) =>
		lines.slice(line + 1, sections[index + 1]?.line).some((below) => below.trim()),
	);
	const headings = scanned.filter(({ text, fenced }) => !fenced && /^ {0,3}#{1,6}\s/.test(text)).length;
	const isList =
		first.style === "plain item"
			? headings > 1 || hasLinesBelow.includes(false)
			: first.style !== "heading" && headings > 0 && hasLinesBelow.slice(0, -1).every((below) => !below);
	if (isList) return "the answer has a numbered list, not six sections";
	const hasInlineText = ({ line }: Candidate): boolean =>
		/(?:[:：]|.(?:\*\*|__))[*_ :]{0,4}[^\s*_:]/.test(lines[line]?.slice(6) ?? "");
	const empty = sections.findIndex((section, index) => !hasLinesBelow[index] && !hasInlineText(section));
	return empty < 0 ? undefined : `section ${empty + 1} is empty`;
}

/** Requires sections 1 to 6, each with content. They are known by their numbers, so titles can be in any language. */
export default definePlugin({
	name: "six-sections",
	apply(hooks) {
		hooks.validate.tap((verdict) => {
			const problem = verdict.problems.length === 0 && !verdict.draft.format && problemOf(ownText(verdict.draft));
			return problem ? { ...verdict, problems: [problem] } : verdict;
		});
	},
});
