import type { Block, ProviderOptions, RecordedRequest } from "./types.ts";
import { digest } from "./wire.ts";

const LOOKBACK_BLOCKS = 20;
const OPENAI_STEP_TOKENS = 128;
/** OpenAI matches inside a message too; pieces of about one step stand in for that. */
const PIECE_CHARS = 512;

export type CountedBlock = Block & { tokens: number };
type Prefix = { hash: string; tokens: number; marker?: boolean };

function prefixesOf(scope: string, blocks: Omit<CountedBlock, "text">[]): Prefix[] {
	let hash = scope;
	let tokens = 0;
	return blocks.map((block) => {
		hash = digest(hash + block.key);
		tokens += block.tokens;
		return { hash, tokens, marker: block.marker };
	});
}

function piecesOf({ key, tokens }: CountedBlock) {
	const count = Math.ceil(key.length / PIECE_CHARS);
	const tokensBefore = (index: number) => Math.floor((tokens * index) / count);
	return Array.from({ length: count }, (_, index) => ({
		key: key.slice(index * PIECE_CHARS, (index + 1) * PIECE_CHARS),
		tokens: tokensBefore(index + 1) - tokensBefore(index),
	}));
}

/** The providers' prompt caches, as their documentation describes them. Nothing expires without `cacheLifetime`. */
export class PrefixCache {
	/** When each prefix was last used. */
	#stored = new Map<string, number>();

	clear(): void {
		this.#stored.clear();
	}

	/** Reads and writes the cache for one request and says how its input is billed. `undo` takes the write back. */
	use(request: RecordedRequest, blocks: CountedBlock[], options: ProviderOptions) {
		const explicit = request.api === "anthropic-messages";
		// A local server has one prefix and no use for a routing key.
		const scope = JSON.stringify([request.provider, request.model, options.oneSlot ? null : request.cacheKey]);
		const prefixes = prefixesOf(scope, explicit ? blocks : blocks.flatMap(piecesOf));
		const written = prefixes.filter(
			(prefix) => prefix.tokens >= (options.minCacheTokens ?? 1024) && (!explicit || prefix.marker),
		);
		const searched = explicit
			? prefixes.flatMap((prefix, index) =>
					prefix.marker ? prefixes.slice(Math.max(0, index + 1 - LOOKBACK_BLOCKS), index + 1) : [],
				)
			: prefixes;
		const now = options.cacheLifetime?.now() ?? 0;
		const isKept = ({ hash }: Prefix) => now - this.#stored.get(hash) < (options.cacheLifetime?.ms ?? Infinity);
		const hits = searched.filter(isKept);
		const found = hits.reduce((best, { tokens }) => Math.max(best, tokens), 0);
		for (const { hash } of hits) this.#stored.set(hash, now);

		if (options.oneSlot) this.clear();
		const added = written.filter((prefix) => !isKept(prefix));
		for (const { hash } of added) this.#stored.set(hash, now);
		const undo = () => {
			for (const { hash } of added) this.#stored.delete(hash);
		};

		const cacheRead = explicit ? found : found - (found % OPENAI_STEP_TOKENS);
		// Pi asks for the explicit mode, with no breakpoint, where it wants nothing cached.
		const billsWrites = options.billsCacheWrites && request.body.prompt_cache_options?.mode !== "explicit";
		const cacheWrite = explicit || billsWrites ? Math.max(0, (written.at(-1)?.tokens ?? 0) - cacheRead) : 0;
		return { input: request.tokens - cacheRead - cacheWrite, cacheRead, cacheWrite, undo };
	}
}
