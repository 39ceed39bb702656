/** Private keys, line by line: a diff hunk or an excerpt often holds a part of one without its markers. */
import { MASK, type SecretTest } from "./secrets.ts";

const KEY_KIND = "[A-Z\\d ]{0,24}PRIVATE KEY(?: BLOCK)?-----";
/** What lies between two lines of a key: line ends, escaped or not, quotes, diff marks and line numbers. */
const GAP = String.raw`(?:\\{1,2}[rn]|[\s\d"',+|:>#*\\-]){0,24}`;
const MARKER_OR_BASE64 = new RegExp(
	`-----BEGIN${KEY_KIND}|(?<![A-Za-z\\d+/])[A-Za-z\\d+/]{16}[A-Za-z\\d+/]*={0,2}`,
	"g",
);
/** Without a marker, only this gives a key away. It is much quicker to rule out than the pattern above. */
const FULL_LINE = /[A-Za-z\d+/]{64}/;
const ONLY_GAP = new RegExp(`^${GAP}$`);
const BEFORE_END = new RegExp(`^${GAP}-----END${KEY_KIND}`);
const BEFORE_FULL_LINE = new RegExp(`^${GAP}[A-Za-z\\d+/]{64}`);
const AT_LINE_END = /^(?:$|[\r\n]|\\{1,2}[rn])/;
const SHORT_LAST_LINE = new RegExp(
	String.raw`(\[masked\](?:\r?\n|\\n)[ \t+-]{0,24})[A-Za-z\d/][A-Za-z\d+/=]{1,17}(?=${GAP}-----END${KEY_KIND})`,
	"g",
);

/** Random base64 is about two fifths each of upper and lower case. Names, paths and hashes are not. */
function looksRandom(run: string): boolean {
	return [/[^A-Z]/g, /[^a-z]/g].every((others) => run.replace(others, "").length >= run.length / 5);
}

export function maskPrivateKeys(text: string, hides: SecretTest): string {
	if (!text.includes("PRIVATE KEY") && !FULL_LINE.test(text)) return text;
	let keyEnd = -Infinity;
	const masked = text.replace(MARKER_OR_BASE64, (run: string, at: number) => {
		const end = at + run.length;
		if (run.startsWith("-")) {
			keyEnd = end;
			return run;
		}
		const after = text.slice(end, end + 120);
		const continuesKey = at - keyEnd <= 48 && ONLY_GAP.test(text.slice(keyEnd, at)) && !/^\+?[\da-f]+$/.test(run);
		const isFullLine = run.length >= 64 && run.length <= 77 && AT_LINE_END.test(after);
		const isKey =
			continuesKey ||
			BEFORE_END.test(after) ||
			(run.length <= 77 && (isFullLine || BEFORE_FULL_LINE.test(after)) && looksRandom(run));
		if (!isKey) return run;
		keyEnd = end;
		// The "n" of an escaped line end and the "+" of a diff line are base64 characters too.
		const keepsFirst = text[at - 1] === "\\" || (run.startsWith("+") && (text[at - 1] ?? "\n") === "\n");
		const lead = keepsFirst ? run.charAt(0) : "";
		return hides(run.slice(lead.length)) ? lead + MASK : run;
	});
	return keyEnd < 0 ? masked : masked.replace(SHORT_LAST_LINE, `$1${MASK}`);
}
