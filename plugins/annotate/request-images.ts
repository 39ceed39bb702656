import { conversationOf, definePlugin, historyOf, oneLine, splitAt, textOf } from "../../src/index.ts";
import { canRecall } from "../../src/kit/index.ts";

const MOST_MESSAGES = 10;
/** A reply that ends in a question leaves the request open. */
const ASKS_BACK = /[?？]$/;

/** Says that the open request had images, so that the agent does not go on as if it still saw them. */
export default definePlugin({
	name: "request-images",
	apply(hooks) {
		hooks.section({ id: "request-images", title: "Images", rank: 20, whole: true }, ({ session, span, host }) => {
			const history = historyOf(session);
			const answeredAt = history.findLastIndex(
				({ message }) =>
					message.role === "assistant" && message.stopReason === "stop" && !ASKS_BACK.test(textOf(message).trim()),
			);
			// Pi may cut at an entry that holds no message.
			const [firstKept] = conversationOf(splitAt(session.context, span.firstKeptEntryId).kept);
			const cut = history.findIndex(({ entryId }) => entryId === firstKept?.entryId);
			const open = history.slice(answeredAt + 1, cut < 0 ? undefined : cut).flatMap(({ entryId, message }) => {
				const blocks = message.role === "user" && typeof message.content !== "string" ? message.content : [];
				const count = blocks.filter(({ type }) => type === "image").length;
				return count > 0 ? `${count} in entry ${oneLine(entryId)}` : [];
			});
			if (open.length === 0) return undefined;
			const advice =
				host && canRecall(host.pi)
					? "Give `recall` the entry's id to see them again, or without that tool, ask the user."
					: "If the work needs them, ask the user to attach them again.";
			return `The open request's images are no longer in the context: ${open.slice(-MOST_MESSAGES).join(", ")}. ${advice}`;
		});
	},
});
