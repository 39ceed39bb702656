/** Takes a {@link SessionView} of a running Pi. */
import { PI_ATTRIBUTION, type ProviderHeaders } from "@earendil-works/pi-ai";
import { type ExtensionAPI, type ExtensionContext, VERSION } from "@earendil-works/pi-coding-agent";
import { asServed, type Learned, learnedOf } from "../providers/learned.ts";
import { withInherited } from "../session/checkpoints.ts";
import { contextOf, newestFirst } from "../session/messages.ts";
import type { Sizes } from "../session/meter.ts";
import { isVirtual, type SessionView } from "../session/view.ts";
import { cuttingServers } from "./cutting-servers.ts";
import { liveSession } from "./live-session.ts";

const IDENTITY = {
	userAgent: "detailed",
	version: VERSION,
	client: "pi-coding-agent",
	attribution: PI_ATTRIBUTION,
} as const;

/** The model that serves the session, and its thinking level. A virtual model would be routed afresh for our calls. */
export function sessionTarget(pi: ExtensionAPI, ctx: ExtensionContext): Pick<SessionView, "model" | "thinkingLevel"> {
	const selected = { model: ctx.model, thinkingLevel: pi.getThinkingLevel() };
	if (!isVirtual(ctx.model)) return selected;
	for (const entry of newestFirst(ctx.sessionManager)) {
		if (entry.type !== "message" || entry.message.role !== "assistant") continue;
		const model = ctx.modelRegistry.find(entry.message.provider, entry.message.model);
		if (model && !isVirtual(model)) {
			return { model, thinkingLevel: entry.message.thinkingLevel ?? selected.thinkingLevel };
		}
	}
	return selected;
}

/** With Pi's identity and other extensions' header hooks. Those may add credentials, so no other provider gets them. */
function modelsAsPiCallsThem(
	ctx: ExtensionContext,
	provider: string | undefined,
	learned: Learned,
): SessionView["models"] {
	const { modelRegistry } = ctx;
	const runner = liveSession(ctx)?.extensionRunner;
	return {
		find: (...name) => asServed(modelRegistry.find(...name), learned),
		streamSimple(model, context, options) {
			const isHooked =
				model.provider === provider && !isVirtual(model) && runner?.hasHandlers("before_provider_headers");
			const transformHeaders = async (headers: ProviderHeaders): Promise<ProviderHeaders> => {
				const hooked = (isHooked && (await runner?.emitBeforeProviderHeaders(headers))) || headers;
				return options?.transformHeaders?.(hooked) ?? hooked;
			};
			return modelRegistry.streamSimple(model, context, { identity: IDENTITY, ...options, transformHeaders });
		},
	};
}

/** It walks the whole branch, so it does not belong in an ordinary turn. */
export function viewSession(pi: ExtensionAPI, ctx: ExtensionContext, sizes: Sizes): SessionView {
	const { sessionManager } = ctx;
	const branch = withInherited(sessionManager.getBranch());
	const context = contextOf(sessionManager);
	const target = sessionTarget(pi, ctx);
	const learned = learnedOf(branch);
	return {
		id: sessionManager.getSessionId(),
		cwd: ctx.cwd,
		mark: sessionManager.getLeafId(),
		branch,
		context,
		actual: { branch, context, entries: withInherited(sessionManager.getEntries()) },
		...sizes,
		...target,
		model: asServed(target.model, learned),
		cutting: cuttingServers(pi, ctx, learned),
		models: modelsAsPiCallsThem(ctx, target.model?.provider, learned),
		piSettings: pi.getSettings(),
	};
}
