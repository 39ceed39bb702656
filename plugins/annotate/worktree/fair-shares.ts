/** Divides `budget` evenly among texts, and what the short ones do not need among the rest. */
export function fairShares(texts: readonly { readonly length: number }[], budget: number): number[] {
	const shares = texts.map(({ length }) => length);
	let left = Math.max(0, budget);
	for (const [rank, [index, need]] of [...shares.entries()].sort((a, b) => a[1] - b[1]).entries()) {
		const share = Math.min(need, Math.floor(left / (texts.length - rank)));
		shares[index] = share;
		left -= share;
	}
	return shares;
}
