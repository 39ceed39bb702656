import { definePlugin } from "pi-compaction-pipeline";
import { Type } from "typebox";

/** Compacts once a commit has closed a piece of work. `due` sees no messages, so Pi's event sets a flag for it. */
export default definePlugin({
	name: "after-commit",
	options: Type.Object({ minTokens: Type.Integer({ default: 60_000 }) }),
	apply(hooks, { minTokens }) {
		let hasCommitted = false;
		hooks.connect.tap((pi) => {
			pi.on("tool_result", ({ toolName, input, isError }) => {
				hasCommitted ||= toolName === "bash" && !isError && /\bgit commit\b/.test(String(input.command));
			});
		});
		hooks.due.tap((due, { at, tokens }) => {
			if (!hasCommitted || at === "idle") return due;
			hasCommitted = false;
			return tokens >= minTokens ? "compact" : due;
		});
	},
});
