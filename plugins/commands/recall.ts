import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { definePlugin, type Host } from "../../src/index.ts";
import { canRecall, isRecallTaken, openHistory, RECALL_DESCRIPTION, RECALL_TOOL } from "../../src/kit/index.ts";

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

const projectParameters = Type.Object({
	...parameters.properties,
	all: Type.Optional(Type.Boolean({ description: "With `query`: search all of this project's sessions." })),
	session: Type.Optional(Type.String({ description: "With `id`: the session that such a search named." })),
});

const ALL_FLAG = /(?:^|\s)--all(?!\S)/;

function connect(pi: ExtensionAPI, host: Host, sessionCtx: ExtensionContext, seesProject: boolean): void {
	let history: ReturnType<typeof openHistory> | undefined;
	const open = (): ReturnType<typeof openHistory> => {
		history ??= openHistory(host, sessionCtx);
		return history;
	};

	host.command({
		name: "recall",
		usage: "[--all] <query>",
		description: "Search what was compacted away, or all sessions",
		async run(argument, ctx) {
			const query = argument.replace(ALL_FLAG, "").trim();
			if (!query) throw new Error("Give some words to search for.");
			const wanted = { query, all: ALL_FLAG.test(argument), isForAgent: false, signal: host.signal };
			return (await (await open()).answer(ctx, wanted))[0].text;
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
		parameters: (seesProject ? projectParameters : parameters) as typeof projectParameters,
		async execute(_callId, { query = "", id = "", page = 1, all, session }, cancel, _onUpdate, ctx) {
			if (!id.trim() && !query.trim()) throw new Error("Give `query` to search, or `id` to read an entry.");
			const signal = AbortSignal.any(cancel ? [host.signal, cancel] : [host.signal]);
			// Other sessions may have been held with another provider, and a model can send parameters it was not offered.
			const scope = seesProject ? { all, session: session?.trim() } : {};
			// Some models fill in every parameter, the unused ones with "" or 0.
			const wanted = { query, id: id.trim(), page: Math.max(1, page), ...scope, isForAgent: true, signal };
			return { content: await (await open()).answer(ctx, wanted), details: undefined };
		},
	});
}

/** Gives the agent and the user a search over all that was compacted away on this branch. */
export default definePlugin({
	name: "recall",
	options: Type.Object({
		allSessions: Type.Boolean({
			default: false,
			description:
				"Whether the agent may search all of the project's sessions, whichever provider they were held with.",
		}),
	}),
	apply(hooks, { allSessions }) {
		hooks.connect.tap((pi, host, ctx) => connect(pi, host, ctx, allSessions));
		const declaration = { id: "recall", title: "Earlier history", least: GUIDANCE.length, tool: RECALL_TOOL };
		hooks.section({ ...declaration, inBranchSummary: true }, ({ host }) =>
			host && canRecall(host.pi) ? GUIDANCE : undefined,
		);
	},
});
