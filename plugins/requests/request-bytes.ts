import { isContextOverflow } from "@earendil-works/pi-ai";
import { type AgentMessage, definePlugin, formatCount, isMinuteLimit, sessionTarget } from "../../src/index.ts";
import { hasImage, learnByteLimit, messagesBytes, replaceImages, resumer } from "../../src/kit/index.ts";

const IMAGE_NOTE = "[An image was left out to keep the request within its size limit.]";
/** Just under the body limit of common gateways. */
const FIRST_GUESS_BYTES = 4_000_000;
const GUESS_LASTS_MS = 24 * 3600_000;
/** The rest of a body is the API's own framing. */
const MESSAGES_SHARE = 0.95;
/** Google and some gateways send this as a 400. */
const TOO_MANY_BYTES = /(?:payload|body|entity)(?: size)? (?:is )?(?:exceeds|too large)/i;
const MOST_BYTES_PER_TOKEN = 8;

function withoutOldestImages(messages: readonly AgentMessage[], excessBytes: number): AgentMessage[] {
	let excess = excessBytes;
	return messages.map((message) =>
		replaceImages(message, IMAGE_NOTE, (bytes) => {
			if (excess <= 0) return false;
			excess -= bytes - IMAGE_NOTE.length;
			return true;
		}),
	);
}

/** A size that is known to pass, unless half of the refused size is a better guess. */
function guessLimit(refusedBytes: number, acceptedBytes: number): number {
	const halved = Math.min(Math.floor(refusedBytes / 2), FIRST_GUESS_BYTES);
	return acceptedBytes < refusedBytes ? Math.max(acceptedBytes, halved) : halved;
}

/** Leaves the oldest images out of a request that is over the byte limit, and learns that limit from Pi's catalogue or a refusal. */
export default definePlugin({
	name: "request-bytes",
	apply(hooks) {
		hooks.connect.tap((pi, host) => {
			let sent: readonly AgentMessage[] = [];
			/** The last request that each provider took. */
			const accepted = new Map<string | undefined, readonly AgentMessage[]>();
			let status: number | undefined;

			pi.on("context_with_system", ({ messages }, ctx) => {
				const { model, tokens, byteLimit: known } = host.moment(ctx);
				const declared = Math.floor((model?.inputLimits?.maxRequestBytes ?? Infinity) * MESSAGES_SHARE);
				// Most sessions never come near it, and are spared being measured in bytes at every turn.
				const mayBeNear = !known && (tokens * MOST_BYTES_PER_TOKEN > declared / 2 || messages.some(hasImage));
				const isNear = mayBeNear && declared < Infinity && messagesBytes(messages) > declared / 2;
				if (isNear && model) learnByteLimit(pi, model.provider, declared, Date.now() + GUESS_LASTS_MS);
				const byteLimit = isNear ? declared : known;
				const excess = byteLimit ? messagesBytes(messages) - byteLimit : 0;
				const fitted = excess > 0 ? withoutOldestImages(messages, excess) : messages;
				sent = fitted;
				status = undefined;
				return { messages: fitted };
			});
			pi.on("after_provider_response", (response, ctx) => {
				status = response.status;
				if (status < 300) accepted.set(sessionTarget(pi, ctx).model?.provider, sent);
			});
			pi.on("message_end", ({ message }, ctx) => {
				if (message.role !== "assistant") return;
				const error = message.errorMessage ?? "";
				// Groq also answers 413 to more tokens than a minute allows, which says nothing about bytes.
				if ((status !== 413 && !TOO_MANY_BYTES.test(error)) || isMinuteLimit(error)) return;
				status = undefined;
				const provider = sessionTarget(pi, ctx).model?.provider;
				if (!provider || host.settings().maxRequestBytes !== undefined) return;
				const bytes = guessLimit(messagesBytes(sent), messagesBytes(accepted.get(provider) ?? []));
				learnByteLimit(pi, provider, bytes, Date.now() + GUESS_LASTS_MS);
				// Pi retries after a 413 only if it has something to compact, and images weigh little in tokens.
				if (sent.some(hasImage) || !isContextOverflow(message)) host.shared(resumer)();
				const advice = "To set the limit yourself, run /smart-compaction max-bytes.";
				host.notify(
					ctx,
					`${provider} refused a request as too large. This session now keeps them under ${formatCount(bytes)} bytes. ${advice}`,
					"warning",
				);
			});
		});
	},
});
