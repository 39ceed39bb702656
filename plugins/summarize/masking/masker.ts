/** A secret is recognised by its surroundings, but may also stand bare: in a reply, a summary or a list of facts. */

import type { Api, Model } from "@earendil-works/pi-ai";
import { defineEntry, type Item, isVirtual, type Run } from "../../../src/index.ts";
import { isDistinctive, maskEach, maskerOf, requiredFacts } from "../../../src/kit/index.ts";
import { exposureOf, otherItems } from "./exposure.ts";

/** Gives the text to put in place of `text`. `key` is the name that it has in a tool's arguments. */
export type Edit = (text: string, key?: string) => string;

/** True of a secret that the receiver has anyway. */
export type Spares = (secret: string) => boolean;

export const NOTHING: Spares = () => false;

/** A handoff lists the secrets that it carried over, since what gave them away may have stayed behind. */
const handoffEntry = defineEntry<{ secrets: unknown[] }>("pi-compaction-handoff", 1, ({ secrets }) =>
	Array.isArray(secrets),
);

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

/** The value of `{ "password": "…" }` is known as a secret by its key alone. */
function labelFor(text: string, key?: string): string {
	return /^[\w-]{1,200}$/.test(key ?? "") && !/["\n]/.test(text) ? `${key}: "` : "";
}

function textsOf(build: (edit: Edit) => unknown): string[] {
	const texts: string[] = [];
	build((text, key) => {
		texts.push(labelFor(text, key) + text);
		return text;
	});
	return texts;
}

export function isForeign(model: Model<Api>, run: Run): boolean {
	return isVirtual(model) || model.provider !== run.session.model?.provider;
}

/** Masks what one compaction sends. A value that it has recognised once is masked wherever it stands. */
class Masker {
	readonly #found = new Set<string>();
	readonly #spared = new Map<string, Promise<Spares | undefined>>();
	#facts: readonly string[] = [];
	#hasRead = false;

	/** What the model may be sent unmasked. Nothing if it has every secret of the conversation already. */
	sparedFor(model: Model<Api>, run: Run): Promise<Spares | undefined> {
		const key = `${isVirtual(model)} ${model.provider}`;
		const spared = this.#spared.get(key) ?? this.#findSpared(model, run);
		this.#spared.set(key, spared);
		return spared;
	}

	/** Calls `build` twice: to learn its texts, so that they are masked in one batch, and to put the masked ones in. */
	async mask<Result>(build: (edit: Edit) => Result, spares: Spares): Promise<Result> {
		const results = (await maskEach(textsOf(build), this.#found, spares)).values();
		const hide = this.#hidden(spares);
		return build((text, key) => {
			const [result = "", label] = [results.next().value, labelFor(text, key)];
			return hide(result.startsWith(label) ? result.slice(label.length) : result);
		});
	}

	/** Masks the items of the span. The rest of the session is read too, since it may have introduced a secret. */
	async maskSpan(items: readonly Item[], run: Run, spares: Spares): Promise<Item[]> {
		await this.read(run, new Set(items.map(({ entryId }) => entryId)));
		return this.mask((edit) => editItems(items, edit), spares);
	}

	/** Learns the session's secrets, but for those in entries that the caller is about to mask. */
	async read(run: Run, skipped: ReadonlySet<string> = new Set()): Promise<void> {
		if (this.#hasRead) return;
		this.#facts = await requiredFacts(run, undefined);
		await this.#secretsIn(otherItems(run, skipped), run);
		this.#hasRead = true;
	}

	/** With `run`, also those that its session was handed. */
	async #secretsIn(items: readonly Item[], run?: Run): Promise<Set<string>> {
		const handoffs = run ? handoffEntry.readAll((run.session.actual ?? run.session).branch) : [];
		const secrets = new Set(handoffs.flatMap((handoff) => handoff.secrets.map(String)));
		await maskEach(
			textsOf((edit) => editItems(items, edit)),
			secrets,
			() => true,
		);
		for (const secret of secrets) this.#found.add(secret);
		return secrets;
	}

	async #findSpared(model: Model<Api>, run: Run): Promise<Spares | undefined> {
		const { known, isWhole, items } = exposureOf(model, run);
		const isOwn = !isForeign(model, run);
		const doubtful = isOwn && !isWhole ? [...(await this.#secretsIn(otherItems(run, known()), run))] : [];
		if (isOwn && doubtful.length === 0) return undefined;
		const seen = items();
		const text = seen.map((item) => item.text).join("\n");
		const verdicts = new Map([...(await this.#secretsIn(seen))].map((secret) => [secret, true]));
		const spares: Spares = (secret) => {
			if (!verdicts.has(secret)) verdicts.set(secret, isDistinctive(secret) && text.includes(secret));
			return verdicts.get(secret) === true;
		};
		return isOwn && doubtful.every(spares) ? undefined : spares;
	}

	#hidden(spares: Spares): (text: string) => string {
		const values = [...this.#found].filter((value) => !spares(value));
		// A fact can be the hexadecimal part of a key.
		const all = values.join("\n");
		return maskerOf([...values.filter(isDistinctive), ...this.#facts.filter((fact) => all.includes(fact))]);
	}
}

/** For `run.shared`. */
export function masker(): Masker {
	return new Masker();
}
