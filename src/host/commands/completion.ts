import type { Subcommand } from "../../pipeline/host.ts";

/** One row of Pi's completion list. `value` replaces the whole argument. */
export interface Completion {
	readonly value: string;
	readonly label: string;
	readonly description?: string;
}

/** Nothing once the word is complete: while a list is open, Enter takes its first row instead of what was typed. */
function narrow(rows: readonly Completion[], typed: string): Completion[] | null {
	const word = typed.toLowerCase();
	if (rows.some(({ label }) => label.toLowerCase() === word)) return null;
	return rows.filter(({ label }) => label.toLowerCase().startsWith(word));
}

/** Completes the name of a form, and after it the form's argument. */
export function complete(forms: readonly Subcommand[], typed: string): Completion[] | null {
	const [first = "", ...rest] = typed.trimStart().split(/\s+/);
	if (rest.length === 0) {
		return narrow(
			forms.map(({ name, usage, description }) => ({ value: usage ? `${name} ` : name, label: name, description })),
			first,
		);
	}
	const form = forms.find(({ name }) => name.toLowerCase() === first.toLowerCase());
	const rows = form?.choices?.().map((choice) => ({ value: `${form.name} ${choice}`, label: choice }));
	return narrow(rows ?? [], rest.join(" "));
}
