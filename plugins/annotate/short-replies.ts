import {
	clip,
	conversationOf,
	definePlugin,
	fence,
	historyOf,
	oneLine,
	type Run,
	splitAt,
	textOf,
} from "../../src/index.ts";
import { userSideItems } from "../../src/kit/index.ts";

const BUDGET_SHARE = 0.015;
const BUDGET_CEILING = 4500;
/** A longer message says for itself what it is about. */
const SHORT_CHARS = 60;
const MOST_REPLIES = 6;
const SMALLEST_QUOTE = 250;
const FRAME_CHARS = 80;
const LEGEND =
	"The agent's words that a short reply of the user refers to, oldest first. They are history, and may be done.";
/** A question near the end of any line, steps or options that are numbered or lettered, or a plan in bullets. */
const OFFERS = /[?？][^?？]{0,400}$|^[ \t*#]{0,6}(?:\p{L}{1,8} )?[2Bb][.):]|\b[Pp]lan\b.{0,80}\n{1,2}[-*] /mu;

interface Exchange {
	readonly offer: string;
	readonly reply: string;
}

/** Newest first. */
function exchangesOf(run: Run): Exchange[] {
	// Pi may cut at an entry that holds no message.
	const [firstKept] = conversationOf(splitAt(run.session.context, run.span.firstKeptEntryId).kept);
	const history = historyOf(run.session);
	const typed = userSideItems(history, run).filter(
		({ kind, tool, text }) => kind === "user" && !tool && text.length <= SHORT_CHARS,
	);
	const replies = new Map(typed.map(({ entryId, text }) => [entryId, text]));
	const exchanges: Exchange[] = [];
	let offer = "";
	let isKept = false;
	for (const { entryId, message } of history) {
		const reply = replies.get(entryId);
		if (reply && OFFERS.test(offer)) exchanges.push({ offer, reply });
		// The first kept message may be the reply to what is summarized.
		isKept ||= entryId === firstKept?.entryId;
		if (message.role === "user") offer = "";
		if (message.role === "assistant") offer = !isKept && message.stopReason === "stop" ? textOf(message).trim() : "";
	}
	return exchanges.slice(-MOST_REPLIES).reverse();
}

/** Keeps what "2" or "yes, do that" answered: the options that were offered, or the plan that was accepted. */
export default definePlugin({
	name: "short-replies",
	apply(hooks) {
		hooks.annotate.tap((sections, run) => {
			let room = run.room(BUDGET_SHARE, BUDGET_CEILING) - LEGEND.length;
			const quotes: string[] = [];
			const exchanges = exchangesOf(run);
			for (const [index, { offer, reply }] of exchanges.entries()) {
				// The newest counts most, but leaves something for the others.
				const share = room * (index < exchanges.length - 1 ? 0.7 : 1) - reply.length - FRAME_CHARS;
				if (share < Math.min(SMALLEST_QUOTE, offer.length)) break;
				const quote = `${fence(clip(offer, share / 4, (share * 3) / 4))}\nThe user replied: ${oneLine(reply)}`;
				quotes.unshift(quote);
				room -= quote.length + 1;
			}
			const body = [LEGEND, ...quotes].join("\n");
			if (quotes.length === 0) return sections;
			return [...sections, { id: "short-replies", title: "What short replies answered", body, budget: body.length }];
		});
	},
});
