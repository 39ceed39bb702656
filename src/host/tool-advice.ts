/** A checkpoint outlasts a change of preset, and must not send the agent to a tool that has gone with it. */
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { carriedOf } from "../pipeline/carried.ts";
import { sectionsIn } from "../pipeline/written-text.ts";
import { type AgentMessage, newestFirst } from "../session/messages.ts";

function withoutStaleAdvice(summary: string, pi: ExtensionAPI, { sessionManager }: ExtensionContext): string {
	const entry = newestFirst(sessionManager).find((one) => one.type === "compaction");
	const tools = entry?.summary === summary ? Object.entries(carriedOf(entry).tools) : [];
	const stale = tools.flatMap(([id, tool]) => (pi.getActiveTools().includes(tool) ? [] : id));
	return (stale.length > 0 ? sectionsIn(summary) : [])
		.filter(({ id }) => stale.includes(id))
		.reduceRight((text, { at }) => text.slice(0, at[0]).trimEnd() + text.slice(at[1]), summary);
}

/** It also works while the extension is disabled. */
export function dropStaleAdvice(pi: ExtensionAPI): void {
	pi.on("context_with_system", ({ messages }, ctx) => {
		const at = messages.findIndex(({ role }) => role === "compactionSummary");
		const checkpoint: AgentMessage | undefined = messages[at];
		if (checkpoint?.role !== "compactionSummary") return undefined;
		const summary = withoutStaleAdvice(checkpoint.summary, pi, ctx);
		return summary === checkpoint.summary ? undefined : { messages: messages.with(at, { ...checkpoint, summary }) };
	});
}
