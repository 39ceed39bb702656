import { type AgentMessage, definePlugin, formatCount, isMinuteLimit, sessionTarget } from "../../src/index.ts";
import { hasImage, learnByteLimit, messagesBytes, replaceImages, resumer } from "../../src/kit/index.ts";

const IMAGE_NOTE = "[An image was left out to keep the request within its size limit.]";
/** Just under the body limit of common gateways. */
const FIRST_GUESS_BYTES = 4_000_000;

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

/** Leaves the oldest images out of a request that is over the byte limit, and learns that limit from a 413. */
export default definePlugin({
	name: "request-bytes",
	apply(hooks) {
		hooks.connect.tap((pi, host) => {
			let sent: readonly AgentMessage[] = [];
			/** The last request that each provider took. */
			const accepted = new Map<string | undefined, readonly AgentMessage[]>();
			let status: number | undefined;

			pi.on("context_with_system", ({ messages }, ctx) => {
				const { byteLimit } = host.moment(ctx);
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
				// Groq also answers 413 to more tokens than a minute allows, which says nothing about bytes.
				if (message.role !== "assistant" || status !== 413 || isMinuteLimit(message.errorMessage ?? "")) return;
				status = undefined;
				const provider = sessionTarget(pi, ctx).model?.provider;
				if (!provider || host.settings().maxRequestBytes !== undefined) return;
				const bytes = guessLimit(messagesBytes(sent), messagesBytes(accepted.get(provider) ?? []));
				learnByteLimit(pi, provider, bytes);
				// Pi retries after a 413 only if it has something to compact, and images weigh little in tokens.
				if (sent.some(hasImage)) host.shared(resumer)();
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
