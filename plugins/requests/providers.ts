import { Type } from "typebox";
import { definePlugin } from "../../src/index.ts";
import { providerRows } from "../../src/kit/index.ts";

const row = Type.Object(
	{
		match: Type.String({ minLength: 1, format: "regex", description: 'Tried on "<api> <provider>/<model id>".' }),
		alternatingRoles: Type.Optional(Type.Boolean()),
		dropsThinking: Type.Optional(Type.Boolean()),
		bindsThinking: Type.Optional(Type.Boolean()),
		refusesQuotedThinking: Type.Optional(Type.Boolean()),
		levelKeepsCache: Type.Optional(Type.Boolean()),
		cacheSeconds: Type.Optional(Type.Integer({ minimum: 1 })),
		cacheLookback: Type.Optional(Type.Integer({ minimum: 1 })),
		noToolChoice: Type.Optional(Type.Enum(["refused", "cached"])),
		reusableBody: Type.Optional(Type.Boolean()),
		fixedOutputLimit: Type.Optional(Type.Boolean()),
		serverCompaction: Type.Optional(Type.Boolean()),
	},
	{ additionalProperties: false },
);

/** Adds rows to the table of what providers and models take. */
export default definePlugin({
	name: "providers",
	skippable: true,
	options: Type.Object({ rules: Type.Array(row, { default: [], description: "Later rows win." }) }),
	apply(hooks, { rules }) {
		hooks.provide(providerRows, () => rules);
		// Pi marks whatever ends in a user message as the user's own request, and some Copilot plans bill each of those.
		hooks.request.tap((request, { trigger, attempts }) => {
			const isUsers = attempts === 0 && (trigger.reason === "manual" || trigger.reason === "branch");
			if (isUsers || request.model.provider !== "github-copilot") return request;
			const headers = { "X-Initiator": "agent", ...request.options?.headers };
			return { ...request, options: { ...request.options, headers } };
		});
	},
});
