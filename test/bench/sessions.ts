/** Generated sessions of a given size. */
import { generateSession, SessionBuilder } from "../bed/standalone.ts";

const STEP_TOKENS = 2000;

export function addMessages(session: SessionBuilder, messages: number): SessionBuilder {
	const wanted = session.entries.length + messages;
	while (session.entries.length < wanted) {
		generateSession({ tokens: session.tokens + STEP_TOKENS, seed: session.entries.length + 1 }, session);
	}
	return session;
}

/** History that has left the context: `compactions` times, `messagesEach` messages and a summary. */
export function compactedHistory(compactions: number, messagesEach: number): SessionBuilder {
	const session = new SessionBuilder();
	for (let count = 1; count <= compactions; count++) {
		addMessages(session, messagesEach).compaction(`## Goal\nSummary ${count}. ${"The work went on. ".repeat(300)}`);
	}
	return session;
}

/** A session file of about this size, as months of work leave it: compacted every 400 messages. */
export function longSession(megabytes: number): SessionBuilder {
	const bytesPerCompaction = compactedHistory(4, 400).toJsonl().length / 4;
	return addMessages(compactedHistory(Math.round((megabytes * 1e6) / bytesPerCompaction), 400), 400);
}
