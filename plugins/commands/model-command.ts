import { definePlugin } from "../../src/index.ts";
import { registerModelCommand } from "../../src/kit/index.ts";

/** Adds `/compaction-model`, which sets `model` in the settings, and shows the choice in the status. */
export default definePlugin({
	name: "model-command",
	apply(hooks) {
		hooks.connect.tap((pi, host, sessionCtx) => {
			registerModelCommand(host, sessionCtx, {
				read: () => host.settings().model,
				store: (model, ctx) => host.updateSettings({ model }, ctx),
				status() {
					const { thinkingLevel, maxSummaryTokens } = host.settings();
					return [
						`Thinking: ${thinkingLevel === "inherit" ? `inherit (${pi.getThinkingLevel()})` : thinkingLevel}`,
						...(maxSummaryTokens ? [`Summary limit: ${maxSummaryTokens.toLocaleString("en")} tokens`] : []),
					];
				},
			});
		});
	},
});
