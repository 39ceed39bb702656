import { isContextOverflow } from "@earendil-works/pi-ai";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, definePlugin, formatCount, type Host, historyOf, type Run } from "../../src/index.ts";
import {
	inRoleOrder,
	type Lesson,
	learn,
	refusesQuotedThinking,
	requestEdits,
	resumer,
	summarizerOf,
	unquotableEntries,
	withOutputWithin,
	withoutRecalledThinking,
} from "../../src/kit/index.ts";
import { Fallback } from "./request-repairs/fallback.ts";
import { type Omission, without } from "./request-repairs/omissions.ts";
import { lessonIn } from "./request-repairs/refusals.ts";
import {
	cuttableTokens,
	imageCount,
	withinImageLimit,
	withoutGiants,
	withoutKeptThoughts,
	withoutOrphans,
} from "./request-repairs/repairs.ts";

/** After an overflow, a message of this share of the window is taken to be its cause. */
const GIANT_SHARE = 0.6;
/** Before one, the estimate must be this far over the window: it can be a fifth too high. */
const SURE_SHARE = 1.2;
/** For an input that the server counts higher than we do. Pi holds back as much. */
const MARGIN_TOKENS = 4096;
/** Servers get restarted and plans changed. Learning it again costs one refusal. */
const LESSON_LASTS_MS = 24 * 3600_000;

function noticeOf({ window }: Lesson): string {
	const forget = "If that changes, choose the model again with /model.";
	if (window)
		return `This model's server has a window of only ${formatCount(window)} tokens, which this session now keeps to. ${forget}`;
	return "This model refuses two messages in a row from your side, so requests now have a short reply between them.";
}

function connect(pi: ExtensionAPI, host: Host): { alternates: boolean; readonly fallback: Fallback } {
	const fallback = new Fallback(pi, host);
	const state = { alternates: false, fallback };
	let sent: readonly AgentMessage[] = [];
	let hasLearnedWindow = false;
	/** The giants that were refused, each by its window and its time, and the size in Pi's estimate that made them so. */
	const refused = new Map<string, number>();

	host.shared(requestEdits).push((messages, ctx) => {
		const { model, lesson, limits } = host.moment(ctx);
		const { window, keepRecentTokens } = limits;
		const mostImages = lesson.images ?? model?.inputLimits?.images?.maxPerRequest;
		sent = withoutKeptThoughts(withoutOrphans(messages, host.warnOnce), keepRecentTokens, host.warnOnce);
		const quotesThinking = sent.some((message) => withoutRecalledThinking(message) !== message);
		if (quotesThinking && refusesQuotedThinking(model, host.run(ctx))) sent = sent.map(withoutRecalledThinking);
		if (mostImages) sent = withinImageLimit(sent, mostImages, host.warnOnce);
		const mostTokens = ({ role, timestamp }: AgentMessage): number => {
			const giant = refused.size > 0 && refused.get(`${window} ${timestamp}`);
			if (giant) return giant;
			// Sizing a reply's calls is slow, and what a model wrote mostly fits its window.
			return role === "assistant" ? Infinity : window * SURE_SHARE;
		};
		hasLearnedWindow = !!lesson.window;
		sent = withoutGiants(sent, mostTokens, window, host.warnOnce);
		if (model) sent = fallback.edit(sent, model);
		state.alternates = !!lesson.alternatingRoles;
		return model ? inRoleOrder(sent, model, lesson) : [...sent];
	});

	// Pi fits the output limit to the declared window, and vLLM refuses one that the real window has no room for.
	pi.on("before_provider_request", ({ payload }, ctx) => {
		if (!hasLearnedWindow) return undefined;
		const { limits, tokens } = host.moment(ctx);
		const margin = Math.min(MARGIN_TOKENS, limits.window / 10);
		return withOutputWithin(payload, Math.floor(Math.max(margin, limits.window - tokens - margin)));
	});

	pi.on("message_end", ({ message }, ctx) => {
		if (message.role !== "assistant" || message.stopReason === "aborted") return;
		const { model, lesson: known, limits, tokenRatio } = host.moment(ctx);
		if (message.stopReason !== "error") {
			const errorMessage = model && fallback.accepted(model, ctx);
			if (!errorMessage) return;
			host.shared(resumer)();
			// Pi runs no call of a reply that failed, and sends it to no model.
			return { message: { ...message, content: [], stopReason: "error", errorMessage } };
		}
		const lesson = lessonIn(message.errorMessage ?? "", { window: limits.window, images: imageCount(sent) });
		const window = lesson?.window ?? limits.window;
		const isNew = !!model && !!lesson && !(lesson.alternatingRoles && known.alternatingRoles);
		const giant = (window * GIANT_SHARE) / Math.max(1, tokenRatio());
		const giants = isContextOverflow(message) ? sent.filter((one) => cuttableTokens(one) > giant) : [];
		for (const { timestamp } of giants) refused.set(`${window} ${timestamp}`, giant);
		if (isNew) learn(pi, model, { ...lesson, until: Date.now() + LESSON_LASTS_MS });
		if (isNew && !lesson.images) host.warnOnce(noticeOf(lesson));
		if (isNew || giants.length > 0 || (model && fallback.refused(message, model, ctx))) host.shared(resumer)();
		if (giants.length > 0)
			host.warnOnce(
				"A very large message overflowed the window. The model gets a summary of it, or its start and its end.",
			);
	});
	return state;
}

/** The summarizer has to take the request, and the session's model the checkpoint. */
function refusedIn(run: Run): readonly Omission[] {
	return run.host?.shared(connect).fallback.refusedBy([summarizerOf(run)?.model, run.session.model]) ?? [];
}

/** Keeps a session going that its provider would refuse for good. Only requests change, never the session. */
export default definePlugin({
	name: "request-repairs",
	skippable: true,
	apply(hooks) {
		hooks.connect.tap((_pi, host, ctx) => host.shared(connect).fallback.read(ctx));
		hooks.provide(unquotableEntries, (run) => {
			const refused = refusedIn(run).filter(({ what }) => what !== "images");
			const history = refused.length > 0 ? historyOf(run.session) : [];
			const gone = history.filter(({ message }) => without(refused, [message])[0] !== message);
			return new Set([...run.shared(unquotableEntries), ...gone.map(({ entryId }) => entryId)]);
		});
		hooks.collect.after((span, run) => {
			const refused = refusedIn(run);
			if (refused.length === 0) return span;
			const messages = span.messages.flatMap(({ entryId, message: whole }) =>
				without(refused, [whole]).map((message) => ({ entryId, message })),
			);
			return { ...span, messages };
		});
		hooks.request.tap((request, { host, session }) => {
			if (request.cachedMessages && host?.shared(connect).fallback.tookTooLittle) {
				const onPayload = (): never => {
					throw new Error("the last request lacked a part of the conversation");
				};
				return { ...request, options: { ...request.options, onPayload } };
			}
			if (!host?.shared(connect).alternates || request.model.id !== session.model?.id) return request;
			const cached = request.context.messages.slice(0, request.cachedMessages ?? 0);
			const added = inRoleOrder(
				request.context.messages.slice(cached.length),
				request.model,
				{ alternatingRoles: true },
				cached.at(-1),
			);
			return { ...request, context: { ...request.context, messages: [...cached, ...added] } };
		});
	},
});
