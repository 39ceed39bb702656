import { definePlugin, fence } from "pi-compaction-pipeline";

export default definePlugin({
	name: "failed-commands",
	apply: (hooks) =>
		hooks.annotate.tap((sections, run) => {
			const commands = run.history().flatMap((item) => (item.failed && item.tool?.arguments.command) || []);
			return commands.length > 0
				? [...sections, { id: "failed", title: "Failed commands", body: fence(commands.reverse().join("\n")) }]
				: sections;
		}),
});
