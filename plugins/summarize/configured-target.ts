import { join } from "node:path";
import { clampThinkingLevel, modelsAreEqual } from "@earendil-works/pi-ai";
import { type Static, Type } from "typebox";
import { definePlugin, type Host, JsonFile, messageOf, type SessionView, THINKING_LEVELS } from "../../src/index.ts";
import { attemptTimeoutOption, findModel, piSummary, registerModelCommand, type Target } from "../../src/kit/index.ts";

const INHERIT = "inherit";

const schema = Type.Object(
	{
		version: Type.Literal(1, { default: 1, description: "The version of this file's format." }),
		model: Type.Optional(
			Type.String({ pattern: "^(inherit|[^/\\s]+/\\S.*)$", description: "The summarizer as provider/model." }),
		),
		reasoningEffort: Type.Optional(Type.Enum([...THINKING_LEVELS], { description: "Clamped to the model." })),
	},
	{ additionalProperties: false, title: "compaction.json" },
);
type Choice = Static<typeof schema>;

function choiceFile(_pi: unknown, { agentDir }: Host): JsonFile<Choice> {
	return new JsonFile<Choice>(join(agentDir, "compaction.json"), schema);
}

async function targetIn(file: JsonFile<Choice>, session: SessionView, named?: string): Promise<Target | undefined> {
	const { model: stored = INHERIT, reasoningEffort = session.thinkingLevel } = await file.read();
	const name = named ?? stored;
	const model = name === INHERIT ? session.model : findModel(session.models, name);
	if (!model && name !== INHERIT) {
		throw new Error(`${file.path}: Pi does not know the model ${name}. Choose one with /compaction-model.`);
	}
	return model && { model, thinkingLevel: clampThinkingLevel(model, reasoningEffort) };
}

/** Whether it is what Pi would use anyway. */
function isPis({ model, thinkingLevel }: Target, session: SessionView): boolean {
	return modelsAreEqual(model, session.model) && thinkingLevel === clampThinkingLevel(model, session.thinkingLevel);
}

/** Has the model and effort of `<agent-dir>/compaction.json` write Pi's own summary. Without an override, it passes. */
export default definePlugin({
	name: "configured-target",
	skippable: true,
	options: Type.Object({
		fileLists: Type.Boolean({ default: true, description: "Ends the summary with Pi's lists of files." }),
		forSettings: Type.Boolean({
			default: false,
			description: "Needs no override while `instructions` or `summaryWords` is set, which Pi itself would not read.",
		}),
		attemptTimeoutMs: attemptTimeoutOption,
	}),
	apply(hooks, { fileLists, forSettings, attemptTimeoutMs: timeoutMs }) {
		hooks.connect.tap((_pi, host, sessionContext) => {
			const choice = host.shared(choiceFile);
			registerModelCommand(host, sessionContext, {
				read: async () => (await choice.read()).model ?? INHERIT,
				store: (model) => choice.update({ model: model === INHERIT ? undefined : model }),
				status: async () => [`Reasoning effort: ${(await choice.read()).reasoningEffort ?? INHERIT}`],
			});
		});

		hooks.summarize.tap(async (_stretches, run) => {
			const { host, session, settings } = run;
			if (!host) return undefined;
			const chosen = targetIn(host.shared(choiceFile), session, host.oneShot?.model);
			const target = await chosen.catch((error: unknown) => run.warn(messageOf(error)));
			const hasWishes = forSettings && (settings.instructions?.trim() || settings.summaryWords);
			if (!target || (isPis(target, session) && !hasWishes)) return undefined;
			const draft = await piSummary(run, target, { name: "configured-target", fileLists, timeoutMs });
			// Pi's own summaries have no opening note.
			return draft && { ...draft, note: "" };
		});
	},
});
