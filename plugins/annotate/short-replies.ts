import { definePlugin } from "../../src/index.ts";
import { declareDialogue } from "../../src/kit/index.ts";

/** Keeps what "now do 7" refers to: the agent's latest closing replies, and a request that an extension sent. */
export default definePlugin({
	name: "short-replies",
	apply: (hooks) => declareDialogue(hooks, "short-replies"),
});
