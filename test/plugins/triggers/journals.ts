import { SessionBuilder } from "../../bed/sessions/builder.ts";

export const MISMATCH = "Could not find the exact text in a.ts. The old text must match exactly.";

/** Adds one edit made with `tokens` of context, most of it read from the cache. */
export function edit(session: SessionBuilder, tokens: number, error?: string, fields: object = {}): SessionBuilder {
	const usage = { input: 10, output: 5000, cacheRead: tokens - 30, cacheWrite: 20, cost: { input: 1, cacheRead: 2 } };
	session.assistant("", { toolCalls: [{ name: "edit", args: { path: "a.ts" } }], usage, ...fields });
	return session.result(error ?? "Replaced.", { isError: error !== undefined });
}

/** A session with `[edits, failed]` in each band of 50,000 tokens, from the first. */
export function sessionWith(bands: number[][], session = new SessionBuilder()): SessionBuilder {
	for (const [band, [edits, failed]] of bands.entries()) {
		for (let n = 0; n < edits; n++) edit(session, band * 50_000 + 25_000, n < failed ? MISMATCH : undefined);
	}
	return session;
}

/** The session's file with other fields in its header, and each entry's time before its message, as Pi writes it. */
export function journal(session: SessionBuilder, header: object): string {
	const first = { ...JSON.parse(new SessionBuilder().toJsonl()), ...header };
	const entries = session.entries.map(({ type, timestamp, ...rest }) => ({ type, timestamp, ...rest }));
	return [first, ...entries].map((entry) => `${JSON.stringify(entry)}\n`).join("");
}
