/** A small JSON file that people edit by hand and that several running Pis write. */
import { existsSync, readFileSync } from "node:fs";
import { access, constants, mkdir, readlink, realpath } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { isRecord } from "../text/fields.ts";
import { messageOf } from "../text/format.ts";
import { oneLine } from "../text/plain-text.ts";
import { schemaDefaults, schemaProblems } from "./check.ts";

type Values = Record<string, unknown>;

/** The file behind any symbolic link, so that the link survives and all writers take the same lock. */
async function writableTarget(path: string): Promise<string> {
	if (existsSync(path)) {
		// A rename would replace even a read-only file.
		await access(path, constants.W_OK);
		return realpath(path);
	}
	const linked = await readlink(path).catch(() => undefined);
	const target = linked ? resolve(await realpath(dirname(path)), linked) : path;
	await mkdir(dirname(target), { recursive: true });
	return target;
}

/** Reads a JSON object against a schema, and changes single keys of it. A missing or blank file counts as `{}`. */
export class JsonFile<T extends object> {
	readonly path: string;
	readonly #schema: object;
	#checked: { readonly text: string; readonly own: Values } | undefined;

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
		return { ...schemaDefaults(this.#schema), ...(await this.readOwn()) } as T;
	}

	/** Like `read`, without the defaults. */
	async readOwn(): Promise<Partial<T>> {
		const text = this.#readText();
		if (this.#checked?.text !== text) this.#checked = { text, own: await this.#check(this.#parse(text)) };
		return this.#checked.own as Partial<T>;
	}

	/** Sets the given keys, removes those given as `undefined`, and leaves the rest. A broken file is left as it is. */
	async update(changes: Partial<T>): Promise<void> {
		const [{ lock }, { default: writeFileAtomic }] = await Promise.all([
			import("proper-lockfile"),
			import("write-file-atomic"),
		]);
		const unwritable = (error: unknown): never => {
			throw new Error(`${this.path} cannot be written (${messageOf(error)}). Nothing was changed.`);
		};
		const target = await writableTarget(this.path).catch(unwritable);
		const release = await lock(target, {
			realpath: false,
			retries: { retries: 100, minTimeout: 10, maxTimeout: 200, randomize: true },
			// The default throws from a timer, which would end Pi.
			onCompromised: () => {},
		}).catch(unwritable);
		try {
			await writeFileAtomic(target, await this.#textWith(changes)).catch(unwritable);
		} finally {
			await release();
		}
	}

	/** The file's next content, in its own indentation and line ends. */
	async #textWith(changes: Partial<T>): Promise<string> {
		const text = this.#readText();
		const current = this.#parse(text);
		await this.#check(current);
		const defaults = schemaDefaults(this.#schema);
		const values = { ...(!text.trim() && { version: defaults.version }), ...current, ...changes };
		const next = `${JSON.stringify(values, null, /^[ \t]+(?=")/m.exec(text)?.[0] ?? 2)}\n`;
		const problems = await schemaProblems(this.#schema, { ...defaults, ...this.#parse(next) });
		if (problems.length > 0) throw new Error(`${problems.join(" ")} Nothing was changed.`);
		return text.includes("\r\n") ? next.replaceAll("\n", "\r\n") : next;
	}

	#readText(): string {
		try {
			// A lenient read would have the next write replace what it could not decode.
			return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(this.path));
		} catch (error) {
			if ((error as NodeJS.ErrnoException).code === "ENOENT") return "";
			throw this.#broken(error instanceof TypeError ? "it is not UTF-8." : `it cannot be read (${messageOf(error)}).`);
		}
	}

	#parse(text: string): Values {
		let value: unknown;
		try {
			value = JSON.parse(text.trim() ? text : "{}");
		} catch (error) {
			throw this.#broken(`it is not valid JSON in UTF-8 (${oneLine(messageOf(error))}).`);
		}
		if (!isRecord(value)) throw this.#broken("it must hold a JSON object.");
		return value;
	}

	async #check(values: Values): Promise<Values> {
		const defaults = schemaDefaults(this.#schema);
		if (typeof values.version === "number" && values.version > Number(defaults.version)) {
			const cause = `it is in version ${values.version} of its format, which is newer than this extension`;
			throw new Error(`${this.path}: ${cause}. Update the extension; the file is left as it is.`);
		}
		const complete = { ...defaults, ...values };
		const problems = Object.keys(values).length > 0 ? await schemaProblems(this.#schema, complete) : [];
		if (problems.length > 0) throw this.#broken(problems.join(" "));
		return values;
	}

	#broken(cause: string): Error {
		return new Error(`${this.path}: ${cause} Fix or delete the file.`);
	}
}
