/** What a refusal says about the server. */
import { type AssistantMessage, isContextOverflow } from "@earendil-works/pi-ai";
import { isMinuteLimit } from "../../../src/index.ts";
import { classify, type Lesson } from "../../../src/kit/index.ts";
import { BULK, type Omission } from "./omissions.ts";

/** The words around the size in the errors of local servers, gateways and providers. */
const WINDOW_WORDS = [
	/n_ctx"?: ?/,
	/available context size \(/,
	/tokens > (?=\d+ maximum)/,
	/context (?:length|window|size) (?:is|of)(?: only)? /,
	/(?:model's|maximum) context length \(/,
	/maximum (?:model|prompt|allowed input) length (?:is|of) /,
	/maximum (?:model length|number of tokens allowed) \(?/,
	/token count of \d+ exceeds the limit of /,
	/model with (?=\d+ maximum context)/,
	/model token limit: /,
	/input length should be \[1, ?/,
	/exceed context limit: \d+ \+ \d+ > /,
	/max_new_tokens` must be <= (?=\d+\. Given: \d+ `inputs`)/,
];
const WINDOW = new RegExp(`(?:${WINDOW_WORDS.map(({ source }) => source).join("|")})(\\d[\\d,]{3,10})`, "i");
const TOO_MANY_IMAGES =
	/too many images|too much media|images?\b.{0,60}\b(?:maximum|limit|at most|exceed)|(?:maximum|limit|at most|up to)\b.{0,40}\bimages?\b/i;
/** The size of one image, or a quota, which no count would mend. */
const IMAGE_SIZE = /pixel|dimension|size|[\d ][km]i?b\b|bytes|resolution|\bper.?(?:min|hour|day)/i;
/** Anthropic takes large images only in a request with at most this many. */
const FEW_IMAGES = 20;
const ROLE_ORDER = /(?:roles?|conversation) must alternate|successive user|unexpected role .?user.? after role/i;
/** An outage or a rate limit says nothing lasting. A gateway's "Provider returned error" alone is neither. */
const PASSING = /^\D{0,40}(?:429|5\d\d)\b|rate.?limit/i;

const BOUND_THINKING =
	/signature.{0,40}thinking|thinking.{0,40}(?:signature|be modified)|thought.?signature|bound to a different/i;

/** An error that the same request may well meet again, whatever its words. */
export interface Refusal {
	readonly message: string;
	/** The part of the request that it speaks of. */
	readonly names?: Omission["what"];
	/** Unless that part is the cause, it is an outage or an overflow. */
	readonly isExclusive?: boolean;
	/** The server took the request, and the model or a filter declined it. */
	readonly isBilled?: boolean;
}

/** Nothing for an outage, a rate limit, a login, a quota, an unknown model, or an overflow that Pi compacts for. */
export function refusalIn(reply: AssistantMessage, status: number | undefined): Refusal | undefined {
	const message = reply.errorMessage ?? "";
	// A gateway says this of all that it passes on.
	const kind = classify({ ...reply, errorMessage: message.replace(/provider returned error/i, "") }, status, 0);
	// Local servers answer an image that they cannot read with a 500, and no compaction makes the newest images smaller.
	const isOfImages = (status === 500 && /image/i.test(message)) || (status === 413 && !isMinuteLimit(message));
	if (isOfImages) return { message, names: "images", isExclusive: true };
	if (status === 404 || (status ?? 0) >= 500 || isContextOverflow(reply)) return undefined;
	if (kind === "overflow") return { message, names: BULK };
	// A firewall answers with a page, and can take a file's content for an attack.
	if (kind !== "rejected" && !(status === 403 && /<html/i.test(message))) return undefined;
	const names = BOUND_THINKING.test(message) ? "thinking" : /image/i.test(message) ? "images" : undefined;
	return { message, names, isBilled: status === 200 || !!reply.rawStopReason };
}

export function lessonIn(
	error: string,
	sent: { readonly window: number; readonly images: number },
): Lesson | undefined {
	const window = Number(WINDOW.exec(error)?.[1]?.replaceAll(",", ""));
	if (window < sent.window) return { window };
	if (ROLE_ORDER.test(error)) return { alternatingRoles: true };
	if (PASSING.test(error)) return undefined;
	if (sent.images > FEW_IMAGES && /many-image request/i.test(error)) return { images: FEW_IMAGES };
	if (sent.images < 2 || !TOO_MANY_IMAGES.test(error) || IMAGE_SIZE.test(error)) return undefined;
	// The first number is the status.
	const numbers = (error.replace(/^\D{0,40}[45]\d\d/, "").match(/\b\d+\b/g) ?? []).map(Number);
	const stated = Math.max(0, ...numbers.filter((number) => number < sent.images));
	return { images: stated || Math.floor(sent.images / 2) };
}
