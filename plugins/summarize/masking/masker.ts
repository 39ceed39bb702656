/** A secret is recognised by its surroundings, but may also stand bare: in a reply, a summary or a list of facts. */

import { historyOf, type Item, itemsOf, type Run } from "../../../src/index.ts";
import { MASK, maskEach, requiredFacts } from "../../../src/kit/index.ts";
import { Literals } from "./literals.ts";

/** Gives the text to put in place of `text`. `key` is the name that it has in a tool's arguments. */
export type Edit = (text: string, key?: string) => string;

/** `password: postgres` must not take that word out of the whole transcript. */
const COMMON_VALUE = /^(?:.{0,5}|\p{Ll}{0,9})$/su;

export function editJson<Value>(value: Value, edit: Edit, key?: string): Value {
	if (typeof value === "string") return edit(value, key) as Value;
	if (Array.isArray(value)) return value.map((element) => editJson(element, edit, key)) as Value;
	if (typeof value !== "object" || value === null) return value;
	return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, editJson(field, edit, name)])) as Value;
}

function editItems(items: readonly Item[], edit: Edit): Item[] {
	return items.map(({ tool, ...item }) => ({
		...item,
		text: edit(item.text),
		...(tool && { tool: { ...tool, arguments: editJson(tool.arguments, edit) } }),
	}));
}

/** Masks what one compaction sends. A value that it has recognised once is masked wherever it stands. */
class Masker {
	readonly #found = new Set<string>();
	#facts: readonly string[] = [];
	#hasReadSpan = false;

	/** Calls `build` twice: to learn its texts, so that they are masked in one batch, and to put the masked ones in. */
	async mask<Result>(build: (edit: Edit) => Result): Promise<Result> {
		const texts: string[] = [];
		// The value of `{ "password": "…" }` is known as a secret by its key alone.
		const labelFor = (text: string, key?: string): string =>
			/^[\w-]{1,200}$/.test(key ?? "") && !/["\n]/.test(text) ? `${key}: "` : "";
		build((text, key) => {
			texts.push(labelFor(text, key) + text);
			return text;
		});
		const results = (await maskEach(texts, this.#found)).values();
		const known = this.#known();
		return build((text, key) => {
			const [result = "", label] = [results.next().value, labelFor(text, key)];
			return known.replaceIn(result.startsWith(label) ? result.slice(label.length) : result, MASK);
		});
	}

	/** Masks the items of the span. What was compacted before is read too, since it may have introduced a secret. */
	async maskSpan(items: readonly Item[], run: Run): Promise<Item[]> {
		this.#hasReadSpan = true;
		this.#facts = await requiredFacts(run, undefined);
		const compacted = itemsOf(historyOf(run.session, run.span.messages[0]?.entryId));
		return (await this.mask((edit) => editItems([...items, ...compacted], edit))).slice(0, items.length);
	}

	/** For a request that a step sent to another provider after the items had passed unmasked. */
	async readSpan(run: Run): Promise<void> {
		if (!this.#hasReadSpan && run.span.messages.length > 0) await this.maskSpan(itemsOf(run.span.messages), run);
	}

	#known(): Literals {
		const values = [...this.#found];
		// A fact can be the hexadecimal part of a key.
		const all = values.join("\n");
		return new Literals([
			...values.filter((value) => !COMMON_VALUE.test(value)),
			...this.#facts.filter((fact) => all.includes(fact)),
		]);
	}
}

/** For `run.shared`. */
export function masker(): Masker {
	return new Masker();
}
