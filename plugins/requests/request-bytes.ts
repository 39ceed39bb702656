import type { AgentBeforeSettleEvent, AgentBeforeSettleEventResult } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, definePlugin, formatCount, isMinuteLimit, sessionTarget } from "../../src/index.ts";
import { CONTINUE_MESSAGE, hasImage, learnByteLimit, messagesBytes, replaceImages } from "../../src/kit/index.ts";

const IMAGE_NOTE = "[An image was left out to keep the request within its size limit.]";
/** Just under the body limit of common gateways. */
const FIRST_GUESS_BYTES = 4_000_000;
const MAX_RESUMES_PER_RUN = 4;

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
			let accepted: readonly AgentMessage[] = [];
			let status: number | undefined;
			let wasRefused = false;
			let resumes = 0;
			let stopResuming: (() => void) | undefined;

			// Pi retries after a 413 only once, and only if it has something to compact. Images weigh little in tokens.
			const resume = ({ entries, outcome }: AgentBeforeSettleEvent): AgentBeforeSettleEventResult | undefined => {
				if (outcome !== "error" || !wasRefused || !sent.some(hasImage) || resumes++ >= MAX_RESUMES_PER_RUN)
					return undefined;
				return { entries: [...entries, { type: "custom_message", ...CONTINUE_MESSAGE }], continue: true };
			};

			pi.on("context_with_system", ({ messages }, ctx) => {
				const { byteLimit } = host.moment(ctx);
				const excess = byteLimit ? messagesBytes(messages) - byteLimit : 0;
				const fitted = excess > 0 ? withoutOldestImages(messages, excess) : messages;
				sent = fitted;
				status = undefined;
				wasRefused = false;
				return { messages: fitted };
			});
			pi.on("after_provider_response", (response) => {
				status = response.status;
				if (status < 300) accepted = sent;
			});
			pi.on("message_end", ({ message }, ctx) => {
				// Groq also answers 413 to more tokens than a minute allows, which says nothing about bytes.
				if (message.role !== "assistant" || status !== 413 || isMinuteLimit(message.errorMessage ?? "")) return;
				status = undefined;
				const provider = sessionTarget(pi, ctx).model?.provider;
				if (!provider || host.settings().maxRequestBytes !== undefined) return;
				const bytes = guessLimit(messagesBytes(sent), messagesBytes(accepted));
				learnByteLimit(pi, provider, bytes);
				wasRefused = true;
				stopResuming ??= pi.on("agent_before_settle", resume);
				const advice = "To set the limit yourself, run /smart-compaction max-bytes.";
				host.notify(
					ctx,
					`${provider} refused a request as too large. This session now keeps them under ${formatCount(bytes)} bytes. ${advice}`,
					"warning",
				);
			});
			pi.on("agent_settled", () => {
				stopResuming?.();
				stopResuming = undefined;
				resumes = 0;
			});
		});
	},
});
