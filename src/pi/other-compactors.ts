import type { Extension, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { liveSession } from "./live-session.ts";

/** The other extensions that are asked about a compaction. Pi keeps that list to itself, so it may be unknown. */
export function otherCompactors(ctx: ExtensionContext): readonly Extension[] | undefined {
	const { extensions } = (liveSession(ctx)?.extensionRunner ?? {}) as { extensions?: Extension[] };
	return extensions?.filter(
		({ handlers, commands }) => handlers.get("session_before_compact")?.length && !commands.has("smart-compaction"),
	);
}
