/** Pins are custom entries of the session, so each branch has its own and a restart loses none. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { formatTime } from "../../../src/index.ts";
import { labelled } from "../../../src/kit/index.ts";

export const PIN_ENTRY = "pi-compaction-pin";
const LEGEND = "The user pinned these. Each holds until the user unpins it; a rule that was unpinned no longer does.";

/** The data of one entry. Without `text`, it retires the pin of that number. */
export interface PinChange {
	readonly v: 1;
	readonly number: number;
	readonly text?: string;
}

export interface Pin {
	readonly number: number;
	readonly text: string;
	readonly timestamp: number;
}

export interface Pins {
	readonly active: readonly Pin[];
	/** Numbers are not used again, so `unpin 2` means the same after `unpin 1`. */
	readonly nextNumber: number;
	/** Entries in a format that this version does not know. */
	readonly unreadable: number;
}

function isChange(data: unknown): data is PinChange {
	const { v, number, text = "" } = (data ?? {}) as Partial<PinChange>;
	return v === 1 && Number.isInteger(number) && typeof text === "string";
}

export function pinsOf(branch: readonly SessionEntry[]): Pins {
	const active = new Map<number, Pin>();
	let highest = 0;
	let unreadable = 0;
	for (const entry of branch) {
		if (entry.type !== "custom" || entry.customType !== PIN_ENTRY) continue;
		if (!isChange(entry.data)) {
			unreadable++;
			continue;
		}
		const { number, text } = entry.data;
		highest = Math.max(highest, number);
		if (text) active.set(number, { number, text, timestamp: Date.parse(entry.timestamp) });
		else active.delete(number);
	}
	return { active: [...active.values()], nextNumber: highest + 1, unreadable };
}

export function renderPin({ number, text, timestamp }: Pin): string {
	return labelled(`[pin ${number} · ${formatTime(timestamp)}]`, text);
}

/** The body of the checkpoint's section. */
export function renderPins(pins: readonly Pin[]): string {
	return [LEGEND, ...pins.map(renderPin)].join("\n");
}
