/** A real Pi session in memory, with this extension and no other, and no tool that could touch the project. */
import {
	type AgentSession,
	createAgentSession,
	DefaultResourceLoader,
	type ExtensionAPI,
	getAgentDir,
	type ModelRuntime,
	type SessionManager,
	SettingsManager,
	type ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import { activate } from "../activate.ts";
import type { Composed } from "../config/compose.ts";
import type { Runtime, RuntimeOptions } from "../host/runtime.ts";
import type { NoticeLevel } from "../pipeline/host.ts";
import { schemaProblems } from "../settings/check.ts";
import { type Settings, settingsSchema } from "../settings/schema.ts";
import { SessionError } from "./errors.ts";
import { loadModels, loadPiSettings, requireModel, sessionModel } from "./pi-setup.ts";

/** Where a session runs, and with which settings. */
export interface SetupOptions {
	/** Holds Pi's models, logins and settings, and ours. Pi's own agent directory unless set. */
	readonly agentDir?: string;
	/** Keys of `smart-compaction.json`, such as `preset` and `model`. They take precedence over the file. */
	readonly settings?: Partial<Settings>;
	/**
	 * Switches the session to this `provider/id` first, as `/model` in Pi does. Its provider then counts as the session's
	 * own, whose transcript is not masked.
	 */
	readonly sessionModel?: string;
	/** How much of the newest conversation stays as it is. Pi's `compaction.keepRecentTokens` unless set. */
	readonly keepRecentTokens?: number;
	/** The window of the session's model, by which the checkpoint is sized. Needed only if Pi does not know the model. */
	readonly contextWindow?: number;
	/** Gets the text of the status line, about once a second. */
	readonly onProgress?: (status: string) => void;
	/** Gets each problem that does not stop the work, such as a damaged line. */
	readonly onWarning?: (message: string) => void;
}

export interface HeadlessPi {
	readonly session: AgentSession;
	readonly runtime: Runtime;
	readonly models: ModelRuntime;
	/** The notices of level `error`. Their advice is for Pi's terminal, so the caller decides what to pass on. */
	readonly errors: string[];
}

/** For a session in which an agent goes on, as in the test kit and in a replay. */
export interface Live extends Pick<RuntimeOptions, "layers"> {
	/** The agent's tools, beside those of the plugins. */
	readonly tools?: ToolDefinition[];
	addModels(models: ModelRuntime): void;
	onNotice(message: string, level: NoticeLevel): void;
}

async function checkedOverrides(settings: Partial<Settings> = {}): Promise<Partial<Settings>> {
	const given = Object.fromEntries(Object.entries(settings).filter(([, value]) => value !== undefined));
	// A preset's name is checked when it is looked up, and most runs set nothing else.
	const needsCheck = Object.keys(given).some((key) => key !== "preset");
	const problems = needsCheck ? await schemaProblems({ ...settingsSchema, required: [] }, given) : [];
	if (problems.length > 0) throw new SessionError("input", problems.join(" "));
	// `"enabled": false` in the file keeps the extension out of Pi; whoever calls the library is asking for it.
	return { enabled: true, ...given };
}

/** Runs `work` in a started session, and shuts it down as Pi's own modes do. */
export async function withHeadlessPi<T>(
	sessionManager: SessionManager,
	{ agentDir = getAgentDir(), onProgress, onWarning, ...options }: SetupOptions,
	work: (pi: HeadlessPi) => Promise<T>,
	live?: Live,
): Promise<T> {
	const cwd = sessionManager.getCwd();
	const overrides = await checkedOverrides(options.settings);
	const settingsManager = loadPiSettings(cwd, agentDir, options.keepRecentTokens);
	const models = await loadModels(agentDir);
	live?.addModels(models);
	const modelsProblem = models.getError();
	if (modelsProblem) onWarning?.(modelsProblem);
	if (options.sessionModel !== undefined) {
		const { provider, id } = requireModel(models, options.sessionModel);
		sessionManager.appendModelChange(provider, id);
	}

	// A live session that is given no settings follows its file, as in Pi.
	const flags = live && !options.settings ? {} : { overrides, oneShot: { model: overrides.model } };
	let runtime = undefined as Runtime | undefined;
	const resourceLoader = new DefaultResourceLoader({
		cwd,
		agentDir,
		// With the user's settings, the loader would install the packages that they list.
		settingsManager: SettingsManager.inMemory({}, { projectTrusted: false }),
		noExtensions: true,
		noSkills: true,
		noPromptTemplates: true,
		noThemes: true,
		noContextFiles: true,
		extensionFactories: [
			(pi: ExtensionAPI): void => {
				runtime = activate(pi, { agentDir, layers: live?.layers, ...flags });
			},
		],
	});
	await resourceLoader.reload();
	if (!runtime) throw new Error(`The extension did not start: ${resourceLoader.getExtensions().errors[0]?.error}`);

	const { session } = await createAgentSession({
		cwd,
		agentDir,
		sessionManager,
		settingsManager,
		resourceLoader,
		modelRuntime: models,
		model: sessionModel(sessionManager, models, options.contextWindow),
		noTools: "builtin",
		customTools: live?.tools,
	});
	const errors: string[] = [];
	try {
		await session.bindExtensions({
			mode: "print",
			onError: ({ error }) => (live ? live.onNotice(error, "error") : onWarning?.(error)),
			uiContext: {
				...session.extensionRunner.getUIContext(),
				setStatus: (_key, status) => status && onProgress?.(status),
				notify: (message, level = "info") => {
					live?.onNotice(message, level);
					if (level === "error") errors.push(message);
					else if (level === "warning") onWarning?.(message);
				},
			},
		});
		await runtime.refresh(session.extensionRunner.createContext());
		if (runtime.problem) throw new SessionError("input", runtime.problem);
		// Nobody is here to answer the question that Pi's terminal would ask.
		const { ignored } = (runtime.connection?.pipeline.composition ?? {}) as Partial<Composed>;
		if (ignored?.reason === "unasked") onWarning?.(ignored.notice);
		return await work({ session, runtime, models, errors });
	} finally {
		await session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
		session.dispose();
	}
}
