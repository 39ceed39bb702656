/** The format of `smart-compaction.json`, the user's or a project's. The core only stores these values; plugins act on them. */
import { type Static, Type } from "typebox";

/** Pi's levels, from least to most. */
export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;

const KEYS = {
	enabled: Type.Boolean({ default: true, description: "False gives compaction back to Pi." }),
	preset: Type.Optional(Type.String({ minLength: 1, description: "The preset. Without it, `default`." })),
	model: Type.String({
		default: "inherit",
		pattern: "^(inherit|[^/\\s]+/\\S.*)$",
		description: "The summarizer as provider/model, or `inherit` for the session's model.",
	}),
	thinkingLevel: Type.Enum(["inherit", ...THINKING_LEVELS], {
		default: "inherit",
		description: "The summarizer's thinking level, or `inherit` for the session's.",
	}),
	thresholdMode: Type.Enum(["percent", "hard", "hybrid"], {
		default: "hybrid",
		description: "Which threshold starts a compaction. `hybrid` takes the lower of the two.",
	}),
	thresholdPercent: Type.Number({ default: 95, minimum: 1, maximum: 100, description: "Of the model's window." }),
	hardLimitTokens: Type.Integer({ default: 400_000, minimum: 1, description: "The threshold in tokens." }),
	maxSummaryTokens: Type.Optional(
		Type.Integer({ minimum: 1, description: "Caps the summarizer's output. Without it, the model's own limit." }),
	),
	maxRequestBytes: Type.Optional(
		Type.Integer({ minimum: 1, description: "Also compacts when the serialized messages reach this size." }),
	),
	instructions: Type.Optional(Type.String({ maxLength: 20_000, description: "Added to every summary request." })),
	summaryWords: Type.Optional(
		Type.Integer({ minimum: 50, description: "The length asked of a summary. Without it, the preset's." }),
	),
	prepareAtTokens: Type.Optional(
		Type.Integer({
			minimum: 1,
			description: "Where `instant` starts to draft. Without it, at 120,000, or below a price step.",
		}),
	),
};

export const SETTING_NAMES = Object.keys(KEYS);

export const settingsSchema = Type.Object(
	{
		$schema: Type.Optional(Type.String()),
		version: Type.Literal(1, { default: 1, description: "The version of this file's format." }),
		...KEYS,
		models: Type.Optional(
			Type.Record(
				Type.String({ pattern: "^[^/\\s]+/\\S.*$" }),
				Type.Partial(Type.Object(KEYS), { additionalProperties: false }),
				{
					additionalProperties: false,
					description: "Settings for sessions on one model, keyed by provider/id.",
				},
			),
		),
	},
	{ additionalProperties: false, title: "smart-compaction.json" },
);

/** The schema for editors, as in `schemas/`. A file may leave out any key: defaults are filled in before the check. */
export function publishedSchema(): object {
	const { required: _required, ...schema } = settingsSchema;
	return { $schema: "http://json-schema.org/draft-07/schema#", ...schema };
}

/** The settings in force for the session's model and project, with defaults filled in. */
export type Settings = Readonly<Static<typeof settingsSchema>>;
