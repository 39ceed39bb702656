import { definePlugin, fence } from "pi-compaction-pipeline";

export default definePlugin({
	name: "failed-commands",
	apply: (hooks) =>
		hooks.annotate.tap((sections, run) => {
			const commands = run.items.flatMap((item) => (item.failed && item.tool?.arguments.command) || []).join("\n");
			return commands ? [...sections, { id: "failed", title: "Failed commands", body: fence(commands) }] : sections;
		}),
});
