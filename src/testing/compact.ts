import type { Api, Model, ModelThinkingLevel } from "@earendil-works/pi-ai";
import { presets } from "../../presets/index.ts";
import type { Layer } from "../config/layers.ts";
import { resolveConfigs } from "../config/resolve.ts";
import type { Checkpoint, Section } from "../pipeline/data.ts";
import type { Environment } from "../pipeline/job.ts";
import { Pipeline } from "../pipeline/pipeline.ts";
import type { Plugin } from "../pipeline/plugin.ts";
import type { Preset } from "../pipeline/preset.ts";
import type { PipelineRecord, StoredDetails } from "../pipeline/record.ts";
import type { Outputs, Reason } from "../pipeline/run.ts";
import { Meter } from "../session/meter.ts";
import type { PiSettings } from "../session/view.ts";
import { schemaDefaults } from "../settings/check.ts";
import { type Settings, settingsSchema } from "../settings/schema.ts";
import type { Conversation } from "./conversation.ts";
import { type ScriptedReply, type SentRequest, scripted, testModel } from "./scripted-model.ts";

/** The bail hooks' plugins come last, so that the plugin under test is asked before them. */
const MINIMAL_BASE = [
	"conversation",
	"previous-checkpoint",
	"text-transcript",
	"retained-identifiers",
	"checkpoint",
	"stretches",
	"ladder",
];
const OBSERVER = "test-kit";

/** What to run. With neither `plugin` nor `preset`, it is the default preset. */
export interface Setup {
	/** Without `preset`, it runs on a minimal base that collects, asks the model, keeps protected facts and commits, and does no more. */
	readonly plugin?: Plugin<never>;
	/** The options of `plugin`, checked like a user's. */
	readonly options?: Readonly<Record<string, unknown>>;
	/** A built-in preset. */
	readonly preset?: string;
	/** Applied last, like a config file in the conversation's working directory. */
	readonly config?: Preset;
	/** One for each model call; the last one repeats. Without any, every call gets {@link sixSections}. */
	readonly replies?: readonly ScriptedReply[];
	/** Changes to the session's model, `test/model`, such as `contextWindow`, `maxTokens` or `reasoning`. */
	readonly model?: Partial<Model<Api>>;
	/** More models that Pi knows, such as `{ provider: "other", id: "small" }`. They share `replies`. */
	readonly models?: readonly Partial<Model<Api>>[];
	readonly thinkingLevel?: ModelThinkingLevel;
	readonly settings?: Partial<Settings>;
	readonly piSettings?: PiSettings;
	/** The text after `/compact`. */
	readonly instructions?: string;
	readonly reason?: Reason;
	readonly signal?: AbortSignal;
}

/** What was seen while a compaction ran. */
export interface Observed {
	readonly requests: readonly SentRequest[];
	readonly warnings: readonly string[];
}

/** A finished compaction, with what its stages handed on. */
export interface Compacted extends Observed, Omit<Outputs, "sections"> {
	/** The whole text that the agent would see. */
	readonly summary: string;
	/** The body of each computed section, by id, before it is cut to its budget. */
	readonly sections: Readonly<Record<string, string>>;
	readonly details: StoredDetails;
	/** The plugins' stored slots, by plugin name. */
	readonly state: PipelineRecord["state"];
	readonly trace: PipelineRecord["trace"];
	readonly checkpoint: Checkpoint;
	/** Stores the checkpoint in the conversation, as Pi would, so that it can go on and be compacted again. */
	commit(): Conversation;
}

function presetsFor({ plugin, options, preset, config }: Setup): Preset[] {
	const own = config ? [config] : [];
	if (!plugin) return own;
	if (preset) return [{ plugins: { [plugin.name]: { use: plugin, options } } }, ...own];
	const base = Object.fromEntries(MINIMAL_BASE.map((name) => [name, { use: `builtin:${name}` }]));
	const before = MINIMAL_BASE.includes(plugin.name) ? undefined : "stretches";
	return [{ extends: false, plugins: { ...base, [plugin.name]: { use: plugin, options, before } } }, ...own];
}

export function layersFor(setup: Setup, directory: string): Layer[] {
	return presetsFor(setup).map((preset) => ({ source: "the test's config", directory, preset }));
}

async function run(chat: Conversation, setup: Setup, requests: SentRequest[], warnings: string[]): Promise<Compacted> {
	const { session } = chat;
	const { reason = "manual", instructions, signal = new AbortController().signal } = setup;
	const trigger = { reason, instructions, signal, firstKeptEntryId: chat.firstKept() };
	const cwd = session.getCwd();
	const configs = layersFor(setup, cwd);
	const composition = await resolveConfigs({ presets, preset: setup.preset, configs });
	let sections: readonly Section[] = [];
	const observer: Plugin<unknown> = {
		name: OBSERVER,
		apply: (hooks) =>
			hooks.annotate.after((annotated) => {
				sections = annotated;
			}),
	};
	const plugins = [...composition.plugins, { name: OBSERVER, plugin: observer, options: {} }];
	const pipeline = new Pipeline({ ...composition, plugins });
	const model = testModel(setup.model);
	const known = [model, ...(setup.models ?? []).map(testModel)];
	const context = session.buildSessionProjection().entries;
	const warn = (message: string): void => void warnings.push(message);
	const environment: Environment = {
		session: {
			id: session.getSessionId(),
			cwd,
			mark: session.getLeafId(),
			branch: session.getBranch(),
			context,
			...Meter.of(session.getBranch()).sizes,
			model,
			thinkingLevel: setup.thinkingLevel ?? "off",
			models: {
				find: (provider, id) => known.find((one) => one.provider === provider && one.id === id),
				streamSimple: scripted(setup.replies ?? [], requests),
			},
			piSettings: { retry: { enabled: false }, ...setup.piSettings },
		},
		settings: { ...(schemaDefaults(settingsSchema) as Settings), ...setup.settings },
		reporter: {
			progress: () => {},
			usage: () => {},
			warn,
			warnOnce: (message) => warnings.includes(message) || warn(message),
		},
		signal,
	};
	const drafted = await pipeline.draft(trigger, environment);
	const checkpoint = await pipeline.finish(drafted, environment);
	const { summary, details, firstKeptEntryId, tokensBefore } = checkpoint;
	const { state, trace } = details.pipeline as PipelineRecord;
	return {
		...drafted.outputs,
		sections: Object.fromEntries(sections.map(({ id, body }) => [id, body])),
		trace: trace.filter(({ plugin }) => plugin !== OBSERVER),
		summary,
		details,
		state,
		checkpoint,
		requests,
		warnings,
		commit: () => chat.compaction(summary, details, firstKeptEntryId, tokensBefore),
	};
}

/** Runs the real pipeline on a conversation, up to its {@link Conversation.cut}. Throws if the compaction fails. */
export function compact(chat: Conversation, setup: Setup = {}): Promise<Compacted> {
	return run(chat, setup, [], []);
}

/** Like {@link compact}, for a compaction that has to fail. Throws if it succeeds. */
export async function failedCompaction(chat: Conversation, setup: Setup = {}): Promise<Observed & { error: Error }> {
	const requests: SentRequest[] = [];
	const warnings: string[] = [];
	try {
		await run(chat, setup, requests, warnings);
	} catch (error) {
		return { error: error as Error, requests, warnings };
	}
	throw new Error("The compaction was expected to fail, but it succeeded");
}
