/** The custom entries in which a session keeps its state. */
import type { ExtensionAPI, SessionEntry } from "@earendil-works/pi-coding-agent";
import { fieldsOf } from "../text/fields.ts";

/** One kind of custom entry. Its data is JSON, and is stored with the version of its format as `v`. */
export interface EntryType<Data> {
	/** Stores the data with its version. */
	append(pi: Pick<ExtensionAPI, "appendEntry">, data: Data): void;
	/** Nothing for an entry of another type or version, or one that is damaged. */
	read(entry: SessionEntry): Data | undefined;
	/** What `read` gives for these entries, in their order. */
	readAll(entries: readonly SessionEntry[]): Data[];
}

/** Declares a kind of custom entry. `isValid` keeps out what a hand has changed in the file. */
export function defineEntry<Data extends object>(
	customType: string,
	v: number,
	isValid: (data: Readonly<Record<string, unknown>>) => boolean = () => true,
): EntryType<Data> {
	const read = (entry: SessionEntry): Data | undefined => {
		if (entry.type !== "custom" || entry.customType !== customType) return undefined;
		const data = fieldsOf(entry.data);
		return data.v === v && isValid(data) ? (data as Data) : undefined;
	};
	return {
		append: (pi, data) => pi.appendEntry(customType, { v, ...data }),
		read,
		readAll: (entries) => entries.map(read).filter((data) => data !== undefined),
	};
}
