import { definePlugin } from "../../src/index.ts";

/** Adds `/smart-compaction last`, which tells what the latest compaction on the branch did. */
export default definePlugin({
	name: "last-compaction",
	apply(hooks) {
		hooks.connect.tap((pi, host) => {
			host.command({
				name: "last",
				description: "Show what the last compaction kept, and what it cost",
				async run(_argument, ctx) {
					const { lastCompactionReport } = await import("./last-compaction/report.ts");
					return lastCompactionReport(pi, host.run(ctx).session);
				},
			});
		});
	},
});
