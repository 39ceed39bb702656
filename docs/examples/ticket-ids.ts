import { definePlugin } from "pi-compaction-pipeline";
import { Type } from "typebox";

/** Keeps the ids of your projects' tickets, such as SHOP-123, in the checkpoint even if the model leaves them out. */
export default definePlugin({
	name: "ticket-ids",
	options: Type.Object({ projects: Type.Array(Type.String({ pattern: "^[A-Z]+$" }), { minItems: 1 }) }),
	apply(hooks, { projects }) {
		const ticket = new RegExp(`\\b(?:${projects.join("|")})-\\d+\\b`, "g");
		hooks.protect.tap((text) => text.match(ticket));
	},
});
