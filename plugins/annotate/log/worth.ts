/**
 * Ranks lines by how much each says, for its length, that no other line does: a word counts as one, shared among the lines
 * that have it. So a line of names and values outlives one that repeats its neighbours. Equals keep their order.
 */
export function mostTellingFirst<Log extends { readonly lines: readonly string[] }>(
	logs: readonly Log[],
): { log: Log; at: number }[] {
	const lines = logs.flatMap((log) =>
		log.lines.map((line, at) => ({ log, at, line, words: new Set(line.toLowerCase().match(/[\p{L}\p{N}_]+/gu)) })),
	);
	const uses = new Map<string, number>();
	for (const { words } of lines) for (const word of words) uses.set(word, (uses.get(word) ?? 0) + 1);
	return lines
		.map(({ log, at, line, words }) => {
			const own = [...words].reduce((sum, word) => sum + 1 / (uses.get(word) ?? 1), 0);
			return { log, at, worth: own / (line.length + 1) };
		})
		.sort((a, b) => b.worth - a.worth);
}
