/** Pins are custom entries of the session, so each branch has its own and a restart loses none. */
import type { SessionEntry } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, formatTime, textOf } from "../../../src/index.ts";
import { labelled } from "../../../src/kit/index.ts";

export const PIN_ENTRY = "pi-compaction-pin";
const UNPINNED = "The user unpinned the following. It no longer applies.";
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
	readonly retired: readonly Pin[];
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
	const retired: Pin[] = [];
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
		const earlier = active.get(number);
		if (!text && earlier) retired.push(earlier);
		if (text) active.set(number, { number, text, timestamp: Date.parse(entry.timestamp) });
		else active.delete(number);
	}
	return { active: [...active.values()], retired, nextNumber: highest + 1, unreadable };
}

export function renderPin({ number, text, timestamp }: Pin): string {
	return labelled(`[pin ${number} · ${formatTime(timestamp)}]`, text);
}

/** The body of the checkpoint's section. */
export function renderPins(pins: readonly Pin[]): string {
	return [LEGEND, ...pins.map(renderPin)].join("\n");
}

export function renderRetired(pins: readonly Pin[]): string {
	return [UNPINNED, ...pins.map(renderPin)].join("\n");
}

/** What a request must add for the agent to know the pins as they stand. */
export function corrections({ active, retired }: Pins, request: readonly AgentMessage[]): string[] {
	const told = request
		.filter(
			(message) =>
				message.role === "compactionSummary" || (message.role === "custom" && message.customType === PIN_ENTRY),
		)
		.map(textOf);
	const seemsActive = (pin: Pin): boolean => {
		const line = renderPin(pin);
		return told.findLast((text) => text.includes(line))?.startsWith(UNPINNED) === false;
	};
	const [missing, stale] = [active.filter((pin) => !seemsActive(pin)), retired.filter(seemsActive)];
	return [missing.length > 0 ? renderPins(missing) : [], stale.length > 0 ? renderRetired(stale) : []].flat();
}
