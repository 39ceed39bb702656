import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { definePlugin, type Host } from "../../src/index.ts";
import {
	attribution,
	canRecall,
	clearedEntries,
	isRecallTaken,
	RECALL_DESCRIPTION,
	RECALL_TOOL,
	refusesQuotedThinking,
} from "../../src/kit/index.ts";
import type { Archive, Reach } from "./recall/archive.ts";

const GUIDANCE =
	"Everything that this checkpoint replaces is still stored, tool output in full. When you need an exact detail " +
	"that is not here (an error, a path, a value, what the user said), use the `recall` tool before you guess, ask " +
	"the user or run something again. Search with `query`, using a few distinctive words; read an entry or a log with `id`. " +
	"For what a file holds now, read the file.";

const parameters = Type.Object({
	query: Type.Optional(Type.String({ description: "A few distinctive words, a path, an identifier or an error." })),
	id: Type.Optional(Type.String({ description: "An entry id from a search or from the checkpoint, to read it." })),
	page: Type.Optional(Type.Integer({ description: "The page of the hits or of the entry, from 1." })),
});

function connect(pi: ExtensionAPI, host: Host, sessionCtx: ExtensionContext): void {
	let archive: Promise<Archive> | undefined;
	const open = (): Promise<Archive> => {
		archive ??= import("./recall/archive.ts").then(
			({ Archive }) => new Archive(() => attribution(host.run(sessionCtx))),
		);
		return archive;
	};
	const reachOf = (ctx: ExtensionContext, isForAgent: boolean): Reach => {
		const run = host.run(ctx);
		const hidesThinking = isForAgent && refusesQuotedThinking(run.session.model, run);
		return { newerCut: host.moment(ctx).pendingCut, cleared: run.shared(clearedEntries), hidesThinking };
	};

	host.command({
		name: "recall",
		usage: "<query>",
		description: "Search what was compacted away",
		async run(query, ctx) {
			if (!query.trim()) throw new Error("Give some words to search for.");
			return (await open()).search(ctx.sessionManager.getBranch(), query, 1, host.signal, reachOf(ctx, false));
		},
	});
	host.status(() =>
		isRecallTaken(pi) ? ['The recall tool is off: another extension has a tool named "recall".'] : [],
	);
	if (isRecallTaken(pi)) return;
	pi.registerTool({
		name: RECALL_TOOL,
		label: "Recall",
		description: RECALL_DESCRIPTION,
		promptSnippet: "Search or read the part of this conversation that was compacted away",
		parameters,
		async execute(_callId, { query = "", id = "", page = 1 }, cancel, _onUpdate, ctx) {
			// Some models fill in every parameter, the unused ones with "" or 0.
			const wanted = Math.max(1, page);
			if (!id.trim() && !query.trim()) throw new Error("Give `query` to search, or `id` to read an entry.");
			const signal = AbortSignal.any(cancel ? [host.signal, cancel] : [host.signal]);
			const branch = ctx.sessionManager.getBranch();
			const reach = reachOf(ctx, true);
			const text = id.trim()
				? (await open()).read(branch, id.trim(), wanted, reach)
				: await (await open()).search(branch, query, wanted, signal, reach);
			const { imagesOf } = await import("./recall/read.ts");
			const images = id.trim() && wanted === 1 ? imagesOf(branch, id.trim()) : [];
			return { content: [{ type: "text", text }, ...images], details: undefined };
		},
	});
}

/** Gives the agent and the user a search over all that was compacted away on this branch. */
export default definePlugin({
	name: "recall",
	apply(hooks) {
		hooks.connect.tap(connect);
		const declaration = { id: "recall", title: "Earlier history", least: GUIDANCE.length, tool: RECALL_TOOL };
		hooks.section({ ...declaration, inBranchSummary: true }, ({ host }) =>
			host && canRecall(host.pi) ? GUIDANCE : undefined,
		);
	},
});
