/** During a run, Pi holds a message back until the turn ends, which is one request too late. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { type AgentMessage, newestFirst } from "../session/messages.ts";
import { liveSession, writableSessions } from "./live-session.ts";

/**
 * For a `context_with_system` handler: a hidden message to put at the end of the request. It is stored in the same
 * place, so that later requests repeat this one for the cache.
 */
export function messageForRequest(
	pi: ExtensionAPI,
	ctx: ExtensionContext,
	customType: string,
	content: string,
): AgentMessage {
	const message = { role: "custom", customType, content, display: false, timestamp: Date.now() } as const;
	for (const entry of newestFirst(ctx.sessionManager)) {
		if (entry.type === "compaction") break;
		// Another extension takes it out of each request.
		if (entry.type === "custom_message" && entry.content === content) return message;
	}
	const sessions = writableSessions(ctx, "appendCustomMessageEntry");
	if (sessions) sessions.appendCustomMessageEntry(customType, content, false);
	else pi.sendMessage(message, { triggerTurn: false });
	liveSession(ctx)?.refreshContext?.();
	return message;
}
