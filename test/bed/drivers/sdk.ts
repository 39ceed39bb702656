import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { AgentSession, InlineExtension, ToolDefinition } from "@earendil-works/pi-coding-agent";
import { Driver } from "./driver.ts";
import { type Launch, PI_LIBRARY, type StartOptions } from "./launch.ts";

export interface SdkOptions extends StartOptions {
	/** Extension factories that share the test's variables. They load just before our extension. */
	inline?: InlineExtension[];
	tools?: ToolDefinition[];
	/** Gives extensions a UI that records notifications, statuses and dialogs. Default: headless. */
	ui?: boolean;
}

const INHERITED = /key|token|secret|credential|proxy|^(PI|AWS|GIT|XDG)_/i;

/** Pi and its extensions read `process.env`, so it is the workspace's until the returned function is called. */
export function borrowEnvironment(env: Record<string, string>): () => void {
	const saved = { ...process.env };
	for (const name of Object.keys(saved)) if (INHERITED.test(name)) delete process.env[name];
	Object.assign(process.env, env);
	return () => {
		for (const name of Object.keys(env)) delete process.env[name];
		Object.assign(process.env, saved);
	};
}

function openSession({ SessionManager, parseSessionEntries }, { cwd, sessionFile, inMemory }: Launch) {
	if (!inMemory) return SessionManager.open(sessionFile, undefined, cwd);
	return SessionManager.inMemory(cwd, undefined, sessionFile && parseSessionEntries(readFileSync(sessionFile, "utf8")));
}

/** Pi inside this process. It takes over `process.env`, so tests that use it cannot run concurrently. */
export class SdkPi extends Driver {
	readonly session: AgentSession;
	#launch: Launch;
	#options: SdkOptions;
	#closed = false;

	static async start(launch: Launch, options: SdkOptions): Promise<SdkPi> {
		launch.onClose(borrowEnvironment(launch.env));
		const library = await import(pathToFileURL(PI_LIBRARY).href);
		const place = { cwd: launch.cwd, agentDir: launch.env.PI_CODING_AGENT_DIR };
		const settingsManager = library.SettingsManager.create(place.cwd, place.agentDir);
		const isLate = ({ path }) => Number(launch.lateExtensions.includes(path));
		const resourceLoader = new library.DefaultResourceLoader({
			...place,
			settingsManager,
			additionalExtensionPaths: [...launch.earlyExtensions, ...launch.lateExtensions],
			extensionFactories: options.inline,
			// Pi would put inline extensions last.
			extensionsOverride: (loaded) => ({
				...loaded,
				extensions: loaded.extensions.toSorted((a, b) => isLate(a) - isLate(b)),
			}),
		});
		await resourceLoader.reload();
		const [failure] = resourceLoader.getExtensions().errors;
		if (failure) throw new Error(`${failure.path}: ${failure.error}`);
		const { session } = await library.createAgentSession({
			...place,
			settingsManager,
			resourceLoader,
			sessionManager: openSession(library, launch),
			customTools: options.tools,
		});
		const pi = new SdkPi(session, launch, options);
		launch.onClose(() => pi.close());
		session.subscribe((event) => pi.log.add(event));
		await session.bindExtensions({
			...(options.ui ? { uiContext: pi.#recordingUi(), mode: "rpc" } : {}),
			onError: (error) => pi.log.add({ type: "extension_error", ...error }),
		});
		return pi;
	}

	private constructor(session: AgentSession, launch: Launch, options: SdkOptions) {
		super();
		this.session = session;
		this.#launch = launch;
		this.#options = options;
	}

	get sessionFile(): string | undefined {
		return this.session.sessionFile;
	}

	async prompt(message: string, options?: object): Promise<string> {
		const start = this.events.length;
		await this.session.prompt(message, options);
		// A queued prompt returns at once; a slash command must not wait for a run that a test is holding.
		if (options && "streamingBehavior" in options) await this.idle();
		return this.lastAnswerSince(start);
	}

	compact(customInstructions?: string) {
		return this.session.compact(customInstructions);
	}

	steer(message: string) {
		return this.session.steer(message);
	}

	followUp(message: string) {
		return this.session.followUp(message);
	}

	abort() {
		return this.session.abort();
	}

	setModel(provider: string, modelId: string) {
		return this.session.setModel(this.session.modelRuntime.getModel(provider, modelId));
	}

	async stats() {
		return this.session.getSessionStats();
	}

	idle(): Promise<void> {
		return this.session.waitForIdle();
	}

	async entries() {
		return this.session.sessionManager.getEntries();
	}

	/** Shuts down as Pi's own modes do. */
	async close(): Promise<void> {
		if (this.#closed) return;
		this.#closed = true;
		await this.session.abort();
		await this.session.extensionRunner.emit({ type: "session_shutdown", reason: "quit" });
		this.session.dispose();
	}

	/** Shuts down and returns a new Pi on the same session file. */
	async restart(): Promise<SdkPi> {
		if (this.#launch.inMemory) throw new Error("An in-memory session does not outlive a restart.");
		await this.close();
		return SdkPi.start(this.#launch, this.#options);
	}

	#recordingUi() {
		const record = (method: string, fields: object) => {
			const event = { type: "extension_ui_request", method, ...fields };
			this.log.add(event);
			return event;
		};
		return {
			...this.session.extensionRunner.getUIContext(),
			notify: (message, notifyType) => record("notify", { message, notifyType }),
			setStatus: (statusKey, statusText) => record("setStatus", { statusKey, statusText }),
			select: async (title, options) => this.answerTo(record("select", { title, options })),
			confirm: async (title, message) => this.answerTo(record("confirm", { title, message })) ?? false,
			input: async (title, placeholder) => this.answerTo(record("input", { title, placeholder })),
			editor: async (title, prefill) => this.answerTo(record("editor", { title, prefill })),
		};
	}
}
