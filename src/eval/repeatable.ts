/** Times and entry ids that are the same in each run, since both end up in requests. */
import { AsyncLocalStorage } from "node:async_hooks";
import { createHash } from "node:crypto";
import type { SessionEntry, SessionManager } from "@earendil-works/pi-coding-agent";

/** Stands still unless it is moved, so a prompt cache stays warm however long an answer takes. Unset, time is real. */
export interface Clock {
	now?: number;
}

const clocks = new AsyncLocalStorage<Clock>();
const RealDate = Date;
const now = (): number => clocks.getStore()?.now ?? RealDate.now();
const ClockedDate = new Proxy(RealDate, {
	construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [now()], newTarget),
	get: (target, key) => (key === "now" ? now : Reflect.get(target, key)),
});

/** `work` and all that it starts read `clock`, and nothing else does. Pi takes no clock, so this replaces `Date`. */
export function withClock<T>(clock: Clock, work: () => T): T {
	globalThis.Date = ClockedDate;
	return clocks.run(clock, work);
}

export function hashOf(text: string, length: number): string {
	return createHash("sha256").update(text).digest("hex").slice(0, length);
}

/** Pi draws its ids at random, and has no option for them. */
export function withCountedIds(manager: SessionManager): SessionManager {
	const inner = manager as unknown as { _appendEntry(entry: SessionEntry): void };
	const append = inner._appendEntry.bind(manager);
	let count = 0;
	inner._appendEntry = (entry) => append(Object.assign(entry, { id: hashOf(`entry ${count++}`, 8) }));
	return manager;
}
