/** The plugin under test in a running Pi, for what `compact` cannot reach: triggers, commands, tools and events. */
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { AgentSession, CompactionEntry, ModelRuntime } from "@earendil-works/pi-coding-agent";
import { type Live, withHeadlessPi } from "../library/headless-pi.ts";
import type { NoticeLevel } from "../pipeline/host.ts";
import type { StoredDetails } from "../pipeline/record.ts";
import { modelName } from "../session/models.ts";
import { type Fields, fieldsOf } from "../text/fields.ts";
import { layersFor, type Setup } from "./compact.ts";
import type { Conversation } from "./conversation.ts";
import { type Scripted, type ScriptedReply, type SentRequest, scripted, testModel } from "./scripted-model.ts";

/** What to run. `plugin` is added to `preset`, which is the default one unless set. `replies` answer all but the agent. */
export type LiveSetup = Omit<Setup, "instructions" | "reason" | "signal" | "thinkingLevel"> & {
	/** Stand-ins for tools such as `bash`, by name. Each gives a call's result, or throws for a failure. */
	readonly tools?: Readonly<Record<string, (args: Fields) => string>>;
};

/** A real Pi session in memory. Its agent has the tools of the plugins and the setup, and none of Pi's. */
export interface LiveSession {
	/** Pi's own session, for anything that the methods here do not cover. */
	readonly session: AgentSession;
	/** The agent's requests. */
	readonly turns: readonly SentRequest[];
	/** All other model calls, such as those for summaries. */
	readonly requests: readonly SentRequest[];
	readonly notices: readonly { readonly message: string; readonly level: NoticeLevel }[];
	/** Runs the agent to its end. It gives one of `replies` a turn, and then "Done.". */
	prompt(text: string, ...replies: ScriptedReply[]): Promise<void>;
	/** Runs a slash command, and gives what it showed. */
	command(line: string): Promise<string>;
	/** The compactions on the branch, oldest first. */
	compactions(): CompactionEntry<StoredDetails>[];
}

function addModels(runtime: ModelRuntime, setup: LiveSetup, forAgent: Scripted, forOthers: Scripted): void {
	const models = [setup.model, ...(setup.models ?? [])].map((fields) => testModel({ baseUrl: "test:", ...fields }));
	const streamSimple: Scripted = (model, context, options) => {
		// Only a call beside the conversation keeps out of its thread, or out of the cache.
		const isAside = options?.disableContinuation || options?.cacheRetention === "none";
		return (isAside ? forOthers : forAgent)(model, context, options);
	};
	for (const [provider, own] of Map.groupBy(models, (model) => model.provider)) {
		const api = own[0]?.api;
		runtime.registerProvider(provider, { api, baseUrl: "test:", apiKey: "test", models: own, streamSimple });
	}
}

/** Starts Pi on a conversation, runs `test`, and shuts Pi down. */
export async function withLiveSession<T>(
	chat: Conversation,
	{ preset = "default", tools = {}, ...setup }: LiveSetup,
	test: (pi: LiveSession) => Promise<T>,
): Promise<T> {
	const seen: Record<"turns" | "requests", SentRequest[]> = { turns: [], requests: [] };
	const notices: LiveSession["notices"][number][] = [];
	let queue: ScriptedReply[] = [];
	const agent: ScriptedReply = (request) => {
		const reply = queue.shift() ?? "Done.";
		return typeof reply === "function" ? reply(request) : reply;
	};
	const live: Live = {
		tools: Object.entries(tools).map(([name, answer]) => ({
			name,
			label: name,
			description: name,
			parameters: { type: "object" },
			execute: async (_id, args) => ({ content: [{ type: "text", text: answer(fieldsOf(args)) }], details: {} }),
		})),
		layers: layersFor({ preset, ...setup }, chat.session.getCwd()),
		addModels: (runtime) =>
			addModels(runtime, setup, scripted([agent], seen.turns), scripted(setup.replies ?? [], seen.requests)),
		onNotice: (message, level) => notices.push({ message, level }),
	};
	const drive = (session: AgentSession): LiveSession => ({
		...seen,
		session,
		notices,
		async prompt(text, ...replies) {
			queue = replies;
			await session.prompt(text);
		},
		async command(line) {
			const earlier = notices.length;
			await session.prompt(line);
			const shown = notices.slice(earlier);
			return shown.map(({ message }) => message).join("\n");
		},
		compactions: () =>
			chat.session.getBranch().filter((entry): entry is CompactionEntry<StoredDetails> => entry.type === "compaction"),
	});

	const agentDir = await mkdtemp(join(tmpdir(), "pi-compaction-test-"));
	try {
		const write = (name: string, value: object) => writeFile(join(agentDir, name), JSON.stringify(value));
		await write("smart-compaction.json", { preset, ...setup.settings });
		await write("settings.json", { retry: { enabled: false }, ...setup.piSettings });
		const options = { agentDir, sessionModel: modelName(testModel(setup.model)) };
		return await withHeadlessPi(chat.session, options, ({ session }) => test(drive(session)), live);
	} finally {
		await rm(agentDir, { recursive: true, force: true });
	}
}
