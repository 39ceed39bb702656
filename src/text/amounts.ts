/** Numbers as people type them. */

type Units = Readonly<Record<string, number>>;

/** Digits, plain or in groups of three, then a fraction and a unit. */
const AMOUNT = /^(\d{1,3}(?:[,_'\s]\d{3}){1,5}|\d{1,18})(\.\d{1,9})?\s?([a-z%]{0,7})$/;
const SCALES: Units = { "": 1, k: 1e3, m: 1e6 };
const BYTE_UNITS: Units = { ...SCALES, b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 };

function readAmount(text: string, units: Units): { value: number; scale: number; hasFraction: boolean } | undefined {
	const [, digits, fraction = "", unit = ""] = AMOUNT.exec(text.trim().toLowerCase()) ?? [];
	const scale = Object.hasOwn(units, unit) ? units[unit] : undefined;
	if (!digits || !scale) return undefined;
	return { value: Number(digits.replace(/\D/g, "") + fraction) * scale, scale, hasFraction: fraction !== "" };
}

/** `400.000` is 400 in one country and 400,000 in the next, so a fraction needs a unit. */
function parseCount(text: string, units: Units): number | undefined {
	const amount = readAmount(text, units);
	if (!amount || (amount.hasFraction && amount.scale === 1)) return undefined;
	const count = Math.round(amount.value);
	return count >= 1 && Number.isSafeInteger(count) ? count : undefined;
}

function parsePercent(text: string): number | undefined {
	const percent = readAmount(text, { "": 1, "%": 1 })?.value ?? 0;
	return percent >= 1 && percent <= 100 ? percent : undefined;
}

const KINDS = {
	tokens: {
		parse: (text: string) => parseCount(text.replace(/tokens?$/i, ""), SCALES),
		expected: "a number of tokens above zero, such as 400000, 400,000 or 400k",
	},
	bytes: {
		parse: (text: string) => parseCount(text.replace(/bytes?$/i, ""), BYTE_UNITS),
		expected: "a size above zero, such as 4000000, 4mb or 512kb",
	},
	percent: { parse: parsePercent, expected: "a percentage from 1 to 100, such as 95 or 95%" },
};

/** `400k tokens`, `4.5 MB`, `512KiB`, `87.5 %`. A megabyte is 1,000,000 bytes. What it throws can be shown as it is. */
export function parseAmount(typed: string, kind: "tokens" | "bytes" | "percent"): number {
	const { parse, expected } = KINDS[kind];
	const text = typed.trim();
	const amount = parse(text);
	if (amount === undefined) throw new Error(text ? `"${text.slice(0, 40)}" is not ${expected}.` : `Give ${expected}.`);
	return amount;
}
