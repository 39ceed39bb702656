/** One row's replay: a real Pi session in memory, which compacts when it would have. */
import { type Api, contentText, type JsonObject, type Model, validateToolArguments } from "@earendil-works/pi-ai";
import { type ModelRuntime, SessionManager } from "@earendil-works/pi-coding-agent";
import type { Layer } from "../config/layers.ts";
import { RECALL_TOOL } from "../kit/tools/recall.ts";
import { type HeadlessPi, type Live, type SetupOptions, withHeadlessPi } from "../library/headless-pi.ts";
import { restrictModels } from "../library/restrict-models.ts";
import type { Plugin } from "../pipeline/plugin.ts";
import { storedDetails } from "../pipeline/record.ts";
import { historyOf, type SpanMessage } from "../session/messages.ts";
import { modelName } from "../session/models.ts";
import { type Backend, type Request, streamOf } from "./backend.ts";
import { RecordedAgent } from "./recorded-agent.ts";
import { RecordedTools } from "./recorded-tools.ts";
import { type Clock, withClock, withCountedIds } from "./repeatable.ts";
import type { Exchange } from "./script.ts";

/** Today's worktree would give away which files were changed, so the replay runs where there is none. */
export const NO_PROJECT = "/nonexistent/pi-compaction-eval";
const PI_ALONE = "Pi alone";
const START = Date.UTC(2026, 0, 1, 9);

/** A preset without a name is the user's own. */
export type Contender = { readonly kind: "pi" } | { readonly kind: "preset"; readonly preset?: string };

export interface Stage {
	readonly script: readonly Exchange[];
	/** With the session's window. */
	readonly model: Model<Api>;
	readonly agentDir: string;
	readonly keepRecentTokens: number;
	readonly signal: AbortSignal;
}

export interface Checkpoint {
	/** The strategy that wrote the text, or `pi` for Pi's own summarizer. */
	readonly writtenBy: string;
	readonly tokens: number;
	readonly text: string;
}

export interface Recall {
	/** What the agent is told of the tool. */
	readonly description: string;
	run(args: JsonObject): Promise<string>;
}

export interface Played {
	readonly name: string;
	readonly kind: Contender["kind"];
	readonly checkpoints: readonly Checkpoint[];
	/** The conversation that the last checkpoint stands for. */
	readonly replaced: readonly SpanMessage[];
	readonly recall?: Recall;
	readonly problem?: string;
	readonly warnings: readonly string[];
}

function timeLimit(timeoutMs: number | undefined): Layer[] {
	const plugin: Plugin<unknown> = {
		name: "eval-time-limit",
		apply: (hooks) => hooks.request.tap((request) => ({ ...request, timeoutMs })),
	};
	return timeoutMs ? [{ source: "eval", preset: { plugins: { [plugin.name]: plugin } } }] : [];
}

/** Pi and the summarizers look the model up by its name, and must find the session's window. */
function addModel(models: ModelRuntime, model: Model<Api>): void {
	const { provider, api, baseUrl } = model;
	if (!models.getModel(provider, model.id)) {
		models.registerProvider(provider, { api, baseUrl, apiKey: "none", models: [model] });
	}
	const getModel = models.getModel.bind(models);
	models.getModel = (owner, id) => (owner === provider && id === model.id ? model : getModel(owner, id));
}

function recallOf({ session }: HeadlessPi, signal: AbortSignal): Recall | undefined {
	const tool = session.agent.state.tools.find(({ name }) => name === RECALL_TOOL);
	if (!tool) return undefined;
	return {
		description: `${tool.description}\nIts arguments: ${JSON.stringify(tool.parameters)}`,
		async run(args) {
			const checked = validateToolArguments(tool, { type: "toolCall", id: "lookup", name: tool.name, arguments: args });
			return contentText((await tool.execute("lookup", checked, signal)).content);
		},
	};
}

function compactionsOf(manager: SessionManager): Pick<Played, "checkpoints" | "replaced"> {
	const branch = manager.getBranch();
	const entries = branch.filter((entry) => entry.type === "compaction");
	const cut = entries.at(-1)?.firstKeptEntryId;
	const checkpoints = entries.map((entry) => ({
		writtenBy: storedDetails(entry)?.pipeline?.source ?? "pi",
		tokens: Math.ceil(entry.summary.length / 4),
		text: entry.summary,
	}));
	return { checkpoints, replaced: cut ? historyOf({ branch }, cut) : [] };
}

/** The session stays open for `recall` until `use` ends. Only bad input and an interrupt throw. */
export function replay<T>(
	contender: Contender,
	{ script, model, agentDir, keepRecentTokens, signal }: Stage,
	backend: Backend,
	use: (played: Played) => Promise<T>,
	onProgress?: (status: string) => void,
): Promise<T> {
	const named = modelName(model);
	const warnings = new Set<string>();
	const options: SetupOptions = {
		settings: { model: named, ...(contender.kind === "preset" ? { preset: contender.preset } : { enabled: false }) },
		sessionModel: named,
		onWarning: (message) => warnings.add(message),
		...{ agentDir, keepRecentTokens },
	};
	const clock: Clock = {};
	const manager = withCountedIds(SessionManager.inMemory(NO_PROJECT));
	const tools = new RecordedTools(script);
	const live: Live = {
		tools: tools.definitions,
		layers: timeLimit(backend.timeoutMs),
		addModels(models) {
			addModel(models, model);
			clock.now = START;
		},
		onNotice: () => {},
	};
	const play = async (pi: HeadlessPi): Promise<T> => {
		const { session, models, runtime } = pi;
		const row = contender.kind === "pi" ? PI_ALONE : (runtime.connection?.pipeline.composition.preset ?? "preset");
		const agent = new RecordedAgent(pi, tools, backend, clock);
		let isOver = false;
		const route = (...request: Request): ReturnType<Backend["send"]> => {
			const { sessionId, disableContinuation, cacheRetention } = request[2] ?? {};
			const isTurn = sessionId === manager.getSessionId() && !disableContinuation && cacheRetention !== "none";
			if (isTurn) return agent.reply(...request);
			if (isOver) return streamOf(request, () => Promise.reject(new Error("The replay is over.")));
			const number = manager.getBranch().filter(({ type }) => type === "compaction").length + 1;
			onProgress?.(`${row}: compaction ${number}`);
			return backend.send({ row, purpose: `summary ${number}` }, ...request);
		};
		models.streamSimple = route;
		models.stream = (target, context, given) => route(target, context, given as Request[2]);
		restrictModels(pi, options);
		session.settingsManager.setCacheWarmingMode("off");
		session.settingsManager.setCompactionEnabled(true);

		signal.addEventListener("abort", () => {
			runtime.connection?.close();
			void session.abort();
		});
		await agent.play(script, signal);
		signal.throwIfAborted();
		isOver = true;
		const ending = { problem: agent.problem, warnings: [...warnings], recall: recallOf(pi, signal) };
		return use({ name: row, kind: contender.kind, ...compactionsOf(manager), ...ending });
	};
	return withClock(clock, () => withHeadlessPi(manager, options, play, live));
}
