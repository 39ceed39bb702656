import { Type } from "typebox";
import { definePlugin } from "../../src/index.ts";

/** `\b` would miss an identifier after an underscore, as in `run_<uuid>`. */
const START = "(?<![0-9a-z])";
const END = "(?![0-9a-z])";
/** A longer URL is no fact. The pattern reads on for a while, but an endless repeat would overflow its stack. */
const MAX_URL_CHARS = 2048;
const OCTET = String.raw`(?:25[0-5]|2[0-4]\d|1?\d?\d)`;
/** Earlier alternatives consume their text, so the digits of a URL or a UUID are not found again as a SHA. */
const IDENTIFIER = new RegExp(
	[
		String.raw`${START}(?<url>(?:https?|wss?|ftp|ssh|git)://[^\s<>"\x60\\|\p{Cc}\u2018-\u2026\u3000-\u303f\uff00-\uffef]{1,${MAX_URL_CHARS * 8}})`,
		`${START}[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}${END}`,
		String.raw`${START}(?<!\d\.)(?:${OCTET}\.){3}${OCTET}${END}(?!\.\d)`,
		String.raw`${START}(?<!#|[^a-z][0-9a-f]{4}-|\d\.)(?<sha>[0-9a-f]{64}|[0-9a-f]{7,40})${END}`,
	].join("|"),
	"giu",
);
const OPENER_OF: Readonly<Record<string, string>> = { ")": "(", "]": "[", "}": "{" };

/** Drops what belongs to the sentence: closing punctuation, a bracket opened before the URL, a Korean particle. */
function trimUrl(found: string): string | undefined {
	let url = found.split("](", 1)[0] ?? "";
	if (url.length > MAX_URL_CHARS) return undefined;
	const unopened = new Map(
		Object.entries(OPENER_OF).map(([closer, opener]) => [closer, url.split(closer).length - url.split(opener).length]),
	);
	url = url.replace(/(?<=[0-9a-z])[\p{sc=Hangul}\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}][^/]{0,200}$/iu, "");
	while (url) {
		const last = url.slice(-1);
		const excess = unopened.get(last) ?? 0;
		if (excess <= 0 && !/[.,;:!?'*~]/.test(last)) break;
		unopened.set(last, excess - 1);
		url = url.slice(0, -1);
	}
	return /:\/\/./.test(url) ? url : undefined;
}

/** Timestamps, decimals and words such as "defaced" are hexadecimal too, so they need to be called a commit. */
function isSha(value: string, before: string): boolean {
	const isMixed = /\d/.test(value) && /[a-f]/i.test(value) && !/^\d+e\d{1,3}$/i.test(value);
	return isMixed || (value.length <= 9 && /\b(?:commit|sha)[\s:`]{1,3}$/i.test(before));
}

function findIdentifiers(text: string): string[] {
	const found: string[] = [];
	for (const { 0: value, index, groups = {} } of text.matchAll(IDENTIFIER)) {
		const fact = groups.url ? trimUrl(value) : value;
		if (fact && (!groups.sha || isSha(value, text.slice(Math.max(0, index - 12), index)))) found.push(fact);
	}
	return found;
}

/** Finds the protected facts: commit SHAs, UUIDs, URLs, IPv4 addresses, and any patterns of the user's own. */
export default definePlugin({
	name: "identifiers",
	skippable: true,
	options: Type.Object({
		patterns: Type.Array(Type.String({ minLength: 1, format: "regex" }), {
			default: [],
			description: "Regular expressions for more facts to protect, such as ticket ids.",
		}),
	}),
	apply(hooks, { patterns }) {
		// Tool output is full of these, and few of them matter.
		hooks.protect.tap((text, _run, kind) => (kind === "stated" ? findIdentifiers(text) : []));
		for (const source of patterns) {
			const pattern = new RegExp(source, "g");
			hooks.protect.tap(source, (text) => text.match(pattern));
		}
	},
});
