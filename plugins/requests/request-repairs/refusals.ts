/** What a refusal says about the server. */
import type { Lesson } from "../../../src/kit/index.ts";

/** As llama.cpp, Anthropic, OpenAI, vLLM, LM Studio and Google state it. */
const WINDOW =
	/(?:n_ctx"?: ?|available context size \(|tokens > (?=\d+ maximum)|context (?:length|window|size) (?:is only|is|of only|of) |maximum (?:model length|number of tokens allowed) \(?)(\d[\d,]{3,10})/i;
const TOO_MANY_IMAGES =
	/too many images|images?\b.{0,60}\b(?:maximum|limit|at most|exceed)|(?:maximum|limit|at most|up to)\b.{0,40}\bimages?\b/i;
/** The size of one image, or a quota, which no count would mend. */
const IMAGE_SIZE = /pixel|dimension|size|[\d ][km]i?b\b|bytes|resolution|\bper.?(?:min|hour|day)/i;
const ROLE_ORDER = /roles? must alternate|unexpected role .?user.? after role/i;

export function lessonIn(
	error: string,
	sent: { readonly window: number; readonly images: number },
): Lesson | undefined {
	const window = Number(WINDOW.exec(error)?.[1]?.replaceAll(",", ""));
	if (window < sent.window) return { window };
	if (ROLE_ORDER.test(error)) return { alternatingRoles: true };
	if (sent.images < 2 || !TOO_MANY_IMAGES.test(error) || IMAGE_SIZE.test(error)) return undefined;
	// The first number is the status.
	const numbers = (error.replace(/^\D{0,40}[45]\d\d/, "").match(/\b\d+\b/g) ?? []).map(Number);
	const stated = Math.max(0, ...numbers.filter((number) => number < sent.images));
	return { images: stated || Math.floor(sent.images / 2) };
}
