import { isAbsolute, join } from "node:path";
import type { Launch, StartOptions } from "./drivers/launch.ts";
import { type PrintOptions, runPrint } from "./drivers/print.ts";
import { RpcPi } from "./drivers/rpc.ts";
import { type SdkOptions, SdkPi } from "./drivers/sdk.ts";
import { type BedModel, declareModel, modelsJson } from "./models.ts";
import { LoopbackProvider } from "./provider/provider.ts";
import type { Api, ProviderOptions } from "./provider/types.ts";
import { SessionBuilder } from "./sessions/builder.ts";
import { type GenerateOptions, generateSession } from "./sessions/generate.ts";
import { extensionFile, type FileContent, Workspace } from "./workspace.ts";

const OUR_EXTENSION = join(import.meta.dirname, "../../src/extension.ts");
const EMIT_TOOL = join(import.meta.dirname, "emit-tool.ts");

export interface BedOptions {
	/** The dialect of every model that names none. Default: Anthropic Messages. */
	api?: Api;
	/** The session's model, `loop/main`. */
	model?: Partial<BedModel>;
	/** Further models. Default: `other/helper`. */
	models?: Partial<BedModel>[];
	/** The session's thinking level. Default: "off". */
	thinking?: string;
	provider?: ProviderOptions;
	/** Pi's settings.json, laid over the bed's defaults key by key. */
	settings?: object;
	/** smart-compaction.json. */
	smartCompaction?: FileContent;
	agentFiles?: Record<string, FileContent>;
	/** Files of the project. */
	files?: Record<string, FileContent>;
	/** Makes the project a repository with `files` committed. */
	git?: boolean;
	/** False runs Pi alone; a path loads that in place of our extension. */
	extension?: boolean | string;
	/** Extensions loaded before and after ours: source text, or an absolute path. */
	before?: string[];
	after?: string[];
	/** False leaves the `emit` tool out. */
	emitTool?: boolean;
	env?: Record<string, string>;
}

const asFiles = (label: string, extensions: string[] = []) =>
	extensions.map((item, index) =>
		isAbsolute(item) && !/^\/[/*]/.test(item) ? item : extensionFile(item, `${label}-${index}`),
	);

/** A workspace, a loopback provider declared in it, and ways to run the real Pi there. */
export class Bed extends Workspace {
	readonly model: BedModel;
	readonly provider: LoopbackProvider;
	#models: BedModel[];
	#options: BedOptions;
	#cleanUps: (() => unknown)[] = [];

	static async open(options: BedOptions = {}): Promise<Bed> {
		const bed = new Bed(options);
		await bed.provider.listen();
		bed.#writeFiles();
		return bed;
	}

	private constructor(options: BedOptions) {
		super();
		const api = options.api ?? options.model?.api ?? "anthropic-messages";
		const others = options.models ?? [{}];
		this.model = declareModel({ api, ...options.model });
		this.#models = [
			this.model,
			...others.map((model) => declareModel({ api, provider: "other", id: "helper", ...model })),
		];
		this.#options = options;
		this.provider = new LoopbackProvider(this.#models, options.provider);
		Object.assign(this.env, options.env);
	}

	/** An empty session whose assistant messages come from this bed's model. */
	session(): SessionBuilder {
		return new SessionBuilder(this.model);
	}

	generate(options: GenerateOptions): SessionBuilder {
		return generateSession(options, this.session());
	}

	rpc(options: StartOptions = {}): Promise<RpcPi> {
		return RpcPi.start(this.launch(options));
	}

	print(prompts: string | string[], options: PrintOptions = {}) {
		return runPrint(this.launch(options), [prompts].flat(), options);
	}

	sdk(options: SdkOptions = {}): Promise<SdkPi> {
		return SdkPi.start(this.launch(options), options);
	}

	/** For a test that needs a UI and no particular driver: the SDK, unless Pi is to run under Bun. */
	start(options: StartOptions = {}): Promise<RpcPi | SdkPi> {
		return process.env.BUN_UNDER_TEST ? this.rpc(options) : this.sdk({ ...options, ui: true });
	}

	/** All that a driver needs to start Pi here. */
	launch(options: StartOptions = {}): Launch {
		const { extension = true, before, after, emitTool = true } = { ...this.#options, ...options };
		return {
			cwd: this.cwd,
			env: { ...this.env, ...options.env },
			args: options.args ?? [],
			sessionFile: options.inMemory && !options.session ? undefined : this.sessionFile(options.session),
			inMemory: options.inMemory ?? false,
			earlyExtensions: [...(emitTool ? [EMIT_TOOL] : []), ...asFiles("before", before)],
			lateExtensions: [
				...(extension ? [extension === true ? OUR_EXTENSION : extension] : []),
				...asFiles("after", after),
			],
			onClose: (cleanUp) => this.#cleanUps.push(cleanUp),
		};
	}

	/** Stops every Pi started here and the provider, and removes the workspace. */
	async close(): Promise<void> {
		try {
			for (const cleanUp of this.#cleanUps.splice(0).reverse()) await cleanUp();
		} finally {
			this.remove();
			await this.provider.close();
		}
	}

	#writeFiles(): void {
		const { thinking = "off", settings, smartCompaction, agentFiles, files = {}, git } = this.#options;
		const inAgentDir = {
			"models.json": modelsJson(this.#models, this.provider.url),
			"settings.json": {
				defaultProvider: this.model.provider,
				defaultModel: this.model.id,
				defaultThinkingLevel: thinking,
				transport: "sse",
				cacheWarming: "off",
				retry: { enabled: false },
				...settings,
			},
			...(smartCompaction === undefined ? {} : { "smart-compaction.json": smartCompaction }),
			...agentFiles,
		};
		for (const [name, content] of Object.entries(inAgentDir)) this.write(this.agentPath(name), content);
		for (const [path, content] of Object.entries(files)) this.write(path, content);
		if (git) {
			this.git("init", "--initial-branch=main");
			this.git("add", ".");
			this.git("commit", "--allow-empty", "-m", "Start");
		}
	}
}
