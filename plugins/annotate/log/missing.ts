/** A part whose summarizer wrote no log is read again with the next one. */
import { historyOf, type Run, type Span, storedDetails } from "../../../src/index.ts";
import { baseOf, fieldsOf, loggedParts } from "../../../src/kit/index.ts";

/** Reading again does without the cache, so a model that never writes a log is given only one such try. */
export function makeUpForMissing(span: Span, { session }: Run): Span {
	const latest = baseOf(session.branch);
	if (!latest || !fieldsOf(storedDetails(latest)?.log).isMissing) return span;
	const [part, before] = loggedParts(session.branch).reverse();
	if (!part || (before && before.log === undefined)) return span;
	const history = historyOf(session, latest.firstKeptEntryId);
	const ids = new Set(
		session.branch.slice(session.branch.findIndex(({ id }) => id === part.firstEntryId)).map(({ id }) => id),
	);
	return { ...span, messages: [...history.filter(({ entryId }) => ids.has(entryId)), ...span.messages] };
}
