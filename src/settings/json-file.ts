/** A small JSON file that people edit by hand and that several running Pis write. */
import { mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { messageOf } from "../pipeline/errors.ts";
import { schemaDefaults, schemaProblems } from "../schema.ts";

type Values = Record<string, unknown>;

/** Reads a JSON object against a schema, and changes single keys of it. A missing or blank file counts as `{}`. */
export class JsonFile<T extends object> {
	readonly path: string;
	readonly #schema: object;
	#checked: { readonly text: string; readonly value: T } | undefined;

	constructor(path: string, schema: object) {
		this.path = path;
		this.#schema = schema;
	}

	/** The file's own keys, unchecked and without defaults. */
	peek(): Values {
		return this.#parse(this.#readText());
	}

	/** The checked values with defaults filled in. Throws with the path and every cause. */
	async read(): Promise<T> {
		const text = this.#readText();
		if (this.#checked?.text !== text) this.#checked = { text, value: await this.#check(this.#parse(text)) };
		return this.#checked.value;
	}

	/** Sets the given keys, removes those given as `undefined`, and leaves the rest. A broken file is left as it is. */
	async update(changes: Partial<T>): Promise<void> {
		const [{ lock }, { default: writeFileAtomic }] = await Promise.all([
			import("proper-lockfile"),
			import("write-file-atomic"),
		]);
		mkdirSync(dirname(this.path), { recursive: true });
		const release = await lock(this.path, {
			realpath: false,
			retries: { retries: 60, minTimeout: 10, maxTimeout: 300, randomize: true },
			// The default throws from a timer, which would end Pi.
			onCompromised: () => {},
		});
		try {
			const text = this.#readText();
			const current = this.#parse(text);
			await this.#check(current);
			const { version } = schemaDefaults(this.#schema);
			const next = JSON.stringify({ ...(!text.trim() && { version }), ...current, ...changes }, null, 2);
			await this.#check(this.#parse(next));
			await writeFileAtomic(this.path, `${next}\n`);
		} finally {
			await release();
		}
	}

	#readText(): string {
		try {
			return new TextDecoder().decode(readFileSync(this.path));
		} catch (error) {
			if ((error as NodeJS.ErrnoException).code === "ENOENT") return "";
			throw this.#broken(`it cannot be read (${messageOf(error)}).`);
		}
	}

	#parse(text: string): Values {
		let value: unknown;
		try {
			value = JSON.parse(text.trim() ? text : "{}");
		} catch (error) {
			throw this.#broken(`it is not valid JSON in UTF-8 (${messageOf(error)}).`);
		}
		if (typeof value !== "object" || !value || Array.isArray(value)) throw this.#broken("it must hold a JSON object.");
		return value as Values;
	}

	async #check(values: Values): Promise<T> {
		const complete = { ...schemaDefaults(this.#schema), ...values };
		const problems = Object.keys(values).length > 0 ? await schemaProblems(this.#schema, complete) : [];
		if (problems.length > 0) throw this.#broken(problems.join(" "));
		return complete as T;
	}

	#broken(cause: string): Error {
		return new Error(`${this.path}: ${cause} Fix or delete the file.`);
	}
}
