/** The user's own Pi settings, models and logins. Where there is no agent directory, none is created. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { type Api, InMemoryCredentialStore, type Model } from "@earendil-works/pi-ai";
import {
	hasTrustRequiringProjectResources,
	ModelRuntime,
	ProjectTrustStore,
	type SessionManager,
	SettingsManager,
} from "@earendil-works/pi-coding-agent";
import { newestFirst } from "../session/messages.ts";
import { modelName } from "../session/models.ts";
import { suggest } from "../settings/check.ts";
import { SessionError } from "./errors.ts";

const UNKNOWN_API = "unknown";

export function loadModels(agentDir: string): Promise<ModelRuntime> {
	return ModelRuntime.create(
		existsSync(agentDir)
			? { authPath: join(agentDir, "auth.json"), modelsPath: join(agentDir, "models.json") }
			: { credentials: new InMemoryCredentialStore(), modelsPath: null },
	);
}

/** What Pi decides when it cannot ask. */
export function isTrustedByPi(cwd: string, agentDir: string): boolean {
	const saved = existsSync(join(agentDir, "trust.json")) ? new ProjectTrustStore(agentDir).get(cwd) : null;
	if (saved !== null || !hasTrustRequiringProjectResources(cwd)) return saved ?? true;
	return SettingsManager.create(cwd, agentDir, { projectTrusted: false }).getDefaultProjectTrust() === "always";
}

/** A copy in memory, so that nothing that a session changes reaches the user's files. */
export function loadPiSettings(cwd: string, agentDir: string, keepRecentTokens: number | undefined): SettingsManager {
	const trust = { projectTrusted: isTrustedByPi(cwd, agentDir) };
	const stored = SettingsManager.create(cwd, agentDir, trust);
	const [broken] = stored.drainErrors();
	if (broken) {
		throw new SessionError("input", `Pi's ${broken.scope} settings.json cannot be read: ${broken.error.message}`);
	}
	const settings = stored.getSettings();
	if (keepRecentTokens !== undefined) {
		settings.compaction = { ...settings.compaction, keepRecentTokens };
		for (const override of Object.values(settings.compaction.modelOverrides ?? {})) delete override.keepRecentTokens;
	}
	return SettingsManager.inMemory(settings, trust);
}

/** Throws unless Pi knows `provider/id`. Inside Pi an unknown summarizer falls back; one named for a run must not. */
export function requireModel(models: ModelRuntime, name: string): Model<Api> {
	const all = models.getModels();
	const found = all.find((model) => modelName(model) === name);
	if (found) return found;
	const usable = models.getAvailableSnapshot().map(modelName);
	const hint = usable.length > 0 ? suggest(name, usable).replace(/^Valid: .{200,}/, "") : "";
	throw new SessionError("input", `Pi knows no model "${name}"; \`pi --list-models\` lists them. ${hint}`.trim());
}

function lastModel(session: SessionManager): { provider?: string; modelId?: string } {
	for (const entry of newestFirst(session)) {
		if (entry.type === "model_change") return entry;
		if (entry.type === "message" && entry.message.role === "assistant") {
			return { provider: entry.message.provider, modelId: entry.message.model };
		}
	}
	return {};
}

/**
 * The model that the session last used, with or without a login. Pi would substitute any model that has one. That would
 * size the checkpoint for the wrong window, and pass another provider off as the session's, which gets unmasked text.
 */
export function sessionModel(session: SessionManager, models: ModelRuntime, contextWindow?: number): Model<Api> {
	const { provider = "unknown", modelId = "unknown" } = lastModel(session);
	const model = models.getModel(provider, modelId) ?? {
		provider,
		id: modelId,
		name: modelId,
		api: UNKNOWN_API,
		baseUrl: "",
		reasoning: false,
		input: ["text"],
		cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
		contextWindow: 0,
		maxTokens: 16_384,
	};
	return contextWindow ? { ...model, contextWindow } : model;
}

/** True for the stand-in of {@link sessionModel}, which can be sized but not called. */
export function isUnknown(model: Model<Api>): boolean {
	return model.api === UNKNOWN_API;
}
