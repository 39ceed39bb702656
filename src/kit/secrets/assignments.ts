/** Values given to a name such as `password`, in env files, YAML, JSON, URLs and code. */
import { MASK, type SecretTest } from "./secrets.ts";
import { PLACEHOLDER } from "./shapes.ts";

/** The end of a name, so that `tokenizer`, `max_tokens` and `password_file` do not count; then the operator. */
const ASSIGNMENT =
	/(pass(?:word|wd|phrase)?|pwd|secret|token|key|auth|credentials?)(?:_(?:base|value|prod|dev|test|live|staging)|_?\d{1,2})?(?:\\?["']\]?)?((?:: ?&?\w{1,12} =|[ \t]{0,32}(?::=|=>|[:=]))(?![=:])[ \t]{0,32})/gi;
const SECRET_NAME =
	/(?:pass(?:word|wd|phrase)|[._-](?:pass|pwd)|secret|(?:api|access|secret|private|signing|encryption|master|license|account|auth)[_-]?key)$/i;
const MENTIONS_SECRET = /pass|pwd|secret|token|key|auth|cred/i;
const QUOTED = /^(?:[bfru@]?(\\?["'`]))(?![\s,;)+"'`])/;
/** A call, an index, a generic type, a member, or the start of some other expression. */
const EXPRESSION =
	/^(?:[[({<>|\\"'`]|\/[\^[(]|\+\+|[!&*@:-]{0,2}[A-Za-z_$][\w$]{0,40}(?:[([<]|!\(|\?\.|(?:\??\.|::|->)[A-Za-z_$#])|[!&*@:]{1,2}[A-Za-z_]+\W*$)/;
const KEYWORD =
	/^(?:str(?:ing)?|text|bytes|number|int|bool(?:ean)?|any|unknown|never|object|void|null|nil|none|undefined|true|false|yes|no|await|new|async|function|typeof|required|optional|inherit|write|read|[uif]\d{1,3}|u?int\d{1,2}(?:array)?)$/i;
/** Enough of a value to judge it. Looking no further keeps the scan linear. */
const SAMPLE_CHARS = 200;

interface Name {
	/** `secret`: any literal counts. `token`: lexers have them too. `vague`: only a random value counts. */
	readonly kind: "secret" | "token" | "vague";
	/** The text before the name on its line, as far as it is near. */
	readonly lead: string;
	readonly isUpperCase: boolean;
}

function nameBefore(text: string, end: number): Name {
	const before = text.slice(Math.max(0, end - 80), end);
	let start = before.length;
	while (/\w/.test(before.charAt(start - 1)) && before[start - 2] !== "\\") start--;
	const name = before.slice(start);
	const kind = SECRET_NAME.test(before.slice(-16)) ? "secret" : /token$/i.test(name) ? "token" : "vague";
	return { kind, lead: before.slice(before.lastIndexOf("\n") + 1, start), isUpperCase: name === name.toUpperCase() };
}

function looksGenerated(value: string): boolean {
	const isHashOrUuid = /^(?:[\da-f]{40}|[\da-f]{64}|[\da-f]{8}-[\da-f-]{27})$/i.test(value);
	const longest = value.split(/[^A-Za-z\d]/).reduce((a, b) => (b.length > a.length ? b : a));
	return !isHashOrUuid && !/^[./~]/.test(value) && longest.length >= 12 && /\d[A-Za-z]+\d/.test(longest);
}

function isSecretLiteral(value: string, { kind, isUpperCase }: Name): boolean {
	if (kind === "vague") return looksGenerated(value);
	// A label or a message, such as "Password" or "The password is too short".
	if (/^(?:password|secret|token)$/i.test(value) || (/\s/.test(value) && MENTIONS_SECRET.test(value))) return false;
	// The name of an environment variable, a colour or a format string.
	if (/^(?:[A-Z_]{1,60}_(?:KEY|TOKEN|SECRET|PASSWORD)|#[\da-fA-F]{6}|%s\W%s)$/.test(value)) return false;
	if (kind === "secret") return value.length >= 3;
	return value.length >= 6 && (isUpperCase || /\d/.test(value) || value.length >= 16);
}

/** Without quotes, a value may be a secret in a config file or a variable in a program. */
function isSecretWord(value: string, after: string, operator: string, name: Name): boolean {
	if (EXPRESSION.test(value + after.charAt(0)) || KEYWORD.test(value.replace(/[?!]$/, ""))) return false;
	if (name.kind === "vague" && name.isUpperCase && name.lead.length < 9 && /^[\da-f]{32,}$/.test(value)) {
		return operator === "=";
	}
	const isTypeName = operator.startsWith(":") && /^[A-Z]\w*(?:Token|Key|Secret|Credentials?)$/.test(value);
	if (isTypeName || !isSecretLiteral(value, name)) return false;
	if (!/^[A-Za-z_$][\w$]*[?!]?$/.test(value) || looksGenerated(value)) return !/^\d{1,3}$/.test(value);
	const isTight = operator === "=";
	if (isTight && (name.isUpperCase || /(?:--|[?&;])$/.test(name.lead))) return !/^[,)]/.test(after);
	if (/\d/.test(value)) return !/^(?:[,)]| })/.test(after) && (isTight || !after.startsWith(";"));
	const isWholeLine = /^[\s\d+-]*[\w.-]*$/.test(name.lead) && /^(?:$|[\r\n]|\\n| +#)/.test(after);
	const isVariable = MENTIONS_SECRET.test(value) || /^[A-Z]|[a-z][A-Z]/.test(value);
	return isWholeLine && (isTight || operator.startsWith(":")) && (name.isUpperCase || !isVariable);
}

function lengthBefore(stop: RegExp, text: string): number {
	const at = text.search(stop);
	return at < 0 ? text.length : at;
}

/** Where the secret lies in `rest`, the text after the operator, if it starts with one. */
function secretIn(rest: string, operator: string, name: Name): readonly [number, number] | undefined {
	const [opening = "", quote] = QUOTED.exec(rest) ?? [];
	const stop = quote
		? new RegExp(String.raw`[\r\n]|(?<!\\)${quote.replace("\\", "\\\\")}`)
		: /\s|\\[nr"]|[&;,][\w ]{1,32}=|["'`]?(?:[,;)}\]]{1,8}:?)?(?:\s|$)|["'`][,;)}\]]/;
	const sample = rest.slice(opening.length, opening.length + SAMPLE_CHARS);
	const value = sample.slice(0, lengthBefore(stop, sample));
	if (!value || PLACEHOLDER.test(value) || value.includes("${") || value.startsWith("[masked")) return undefined;
	if (value.startsWith("-----BEGIN") && value.includes(MASK)) return undefined;
	const isSecret = quote
		? isSecretLiteral(value, name)
		: isSecretWord(value, sample.slice(value.length), operator, name);
	return isSecret ? [opening.length, opening.length + lengthBefore(stop, rest.slice(opening.length))] : undefined;
}

export function maskAssignments(text: string, hides: SecretTest): string {
	let masked = "";
	let done = 0;
	for (const { 0: match, 1: word = "", 2: operator = "", index } of text.matchAll(ASSIGNMENT)) {
		if (index < done) continue;
		const start = index + match.length;
		const range = secretIn(text.slice(start), operator, nameBefore(text, index + word.length));
		if (!range || !hides(text.slice(start + range[0], start + range[1]))) continue;
		masked += text.slice(done, start + range[0]) + MASK;
		done = start + range[1];
	}
	return masked + text.slice(done);
}
