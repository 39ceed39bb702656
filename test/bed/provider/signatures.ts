import type { RecordedRequest } from "./types.ts";
import { digest } from "./wire.ts";

const ISSUER = "loopback";

/** Entry N identifies everything before message N; the last entry, the whole request. */
function prefixHashes({ system, tools, messages }: RecordedRequest): string[] {
	const hashes = [digest(JSON.stringify([system, tools]))];
	for (const item of messages) hashes.push(digest(hashes.at(-1) + JSON.stringify({ ...item, thinking: [] })));
	return hashes;
}

export function sign(thinking: string, request: RecordedRequest): string {
	return [ISSUER, digest(thinking), prefixHashes(request).at(-1)].join(".");
}

/** Counts thinking blocks whose text changed, and those now after another prefix. Foreign signatures pass. */
export function auditSignatures(request: RecordedRequest): { altered: number; moved: number } {
	const audit = { altered: 0, moved: 0 };
	let hashes: string[] | undefined;
	for (const [index, item] of request.messages.entries()) {
		for (const { text, signature = "" } of item.thinking) {
			const [issuer, textHash, prefixHash] = signature.split(".");
			if (issuer !== ISSUER) continue;
			hashes ??= prefixHashes(request);
			if (textHash !== digest(text)) audit.altered++;
			else if (prefixHash !== hashes[index]) audit.moved++;
		}
	}
	return audit;
}
