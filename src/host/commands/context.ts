/** `/smart-compaction context`. */
import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import { commandOf, pathOf } from "../../kit/tools/calls.ts";
import { nextStart } from "../../schedule/next-start.ts";
import { partsOf, renderContext } from "../../session/context-chart.ts";
import { type Item, itemsOf } from "../../session/items.ts";
import { conversationOf } from "../../session/messages.ts";
import { textTokens } from "../../session/meter.ts";
import { formatCount } from "../../text/format.ts";
import { oneLine, shortLine } from "../../text/plain-text.ts";
import { table } from "../../text/table.ts";
import type { Runtime } from "../runtime.ts";

const LARGEST_ITEMS = 5;
const ITEM_COLUMNS = 66;
const DRAFT = { writing: "A draft is being written.", ready: "A draft is ready.", none: "No draft is ready." };

/** Too long a path loses its first folders, not the file's name. */
function describe(item: Item): string {
	const kind = `${[item.tool?.name, item.kind].filter(Boolean).join(" ")}: `;
	const path = [...oneLine(pathOf(item) ?? "")];
	const room = Math.max(20, ITEM_COLUMNS - kind.length);
	if (path.length > room) return `${kind}…${path.slice(1 - room).join("")}`;
	return shortLine(kind + (pathOf(item) ?? commandOf(item) ?? item.text), ITEM_COLUMNS);
}

export function contextText({ connection, compactor, problem }: Runtime, ctx: ExtensionContext): string {
	if (!connection) throw new Error(problem ?? "The session has ended.");
	const { entries } = ctx.sessionManager.buildSessionProjection();
	const { scheduler } = connection;
	const now = scheduler.moment(ctx, "request", []);
	const { tokens, model } = now;
	const { sizes } = scheduler.gauge.read(ctx.sessionManager).meter;
	const parts = partsOf(entries, sizes);
	const stored = parts.reduce((sum, part) => sum + part.tokens, 0);
	const isCut = tokens < stored * 0.9;
	const largest = itemsOf(conversationOf(entries))
		.sort((a, b) => b.text.length - a.text.length)
		.slice(0, LARGEST_ITEMS);
	const start = compactor.mayCompact(ctx) && !now.tooSmall ? nextStart(connection, now) : undefined;
	const when = now.isUndone() ? "waits, since the last one was undone" : "is due now";
	const next =
		start === undefined
			? "Automatic compaction is off, paused or left to Pi."
			: `The next compaction ${start > tokens ? `starts at ${formatCount(start)} tokens` : when}.`;
	return [
		renderContext({ parts, contextTokens: isCut ? stored : tokens, contextWindow: model?.contextWindow }),
		isCut && `Extensions cut the last request down to ${formatCount(tokens)} tokens.`,
		largest.length > 0 &&
			`Largest items:\n${table(
				largest.map((item) => [formatCount(textTokens(item.text, sizes)), describe(item)]),
				[0],
			)}`,
		`${next} ${DRAFT[scheduler.drafts.state ?? "none"]}`,
		start !== undefined &&
			start < now.limits.full &&
			now.limits.full < Infinity &&
			`The agent waits for one at ${formatCount(now.limits.full)} tokens, if none is ready by then.`,
	]
		.filter(Boolean)
		.join("\n");
}
