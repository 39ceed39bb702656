import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import type { AgentMessage } from "../session/messages.ts";

/**
 * For `host.shared`: push a function here to change the agent's requests before they are measured. It gets the system
 * messages too. After a change in Pi's `context` event, each later update of the prompt or tools would cost the cache.
 */
export function requestEdits(): ((messages: AgentMessage[], ctx: ExtensionContext) => AgentMessage[])[] {
	return [];
}
