/** What must hold after every step. To add something, add an entry to one of the two tables. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { buildSessionContext } from "@earendil-works/pi-coding-agent";
import { type RecordedRequest, readEntries } from "../../bed/standalone.ts";
import { marksIn } from "./marks.ts";
import type { Model } from "./model.ts";
import type { World } from "./world.ts";

const MOST_SIDE_CALLS = 14;
const MOST_AGENT_CALLS = 10;

const without = (marks: string[], ...others: string[][]) => marks.filter((mark) => !others.flat().includes(mark));

/** Each gives what is wrong with a request of the agent. The model stands as it did when that was sent. */
export const OF_REQUEST: Record<string, (request: RecordedRequest, model: Model) => string[]> = {
	"an active pin is missing": ({ text }, model) => (model.isEnabled ? without(model.pins, marksIn(text, "P")) : []),
	"a pin that is not active passes for one": ({ text }, model) => {
		const isRetracted = (mark: string) =>
			/no longer applies\.(?:\n\[pin [^\n]*)+$/.test(text.slice(0, text.lastIndexOf(`~${mark}~`)));
		const others = without(marksIn(text, "P"), model.pins, model.broughtAlong);
		return model.isEnabled ? others.filter((mark) => !isRetracted(mark)) : [];
	},
	"a message is beyond reach": ({ text }, model) => {
		if (model.wasCramped && /^log-\d.*(?:left out|shortened)/m.test(text)) return [];
		return without(model.said, marksIn(text, "UA")).filter((mark) => model.keepsReplies || mark[0] === "U");
	},
	"a message is there twice": ({ text, messages }, { broughtAlong }) => {
		const whole = messages.flatMap((message) => message.text.match(/^Please do ~U\d+~/gm) ?? []);
		// The summary of a branch that was left may quote it, once the user is back on that branch.
		const own = whole.filter((start) => !broughtAlong.includes(marksIn(start, "U")[0]));
		return own.filter((start) => text.indexOf(start) !== text.lastIndexOf(start));
	},
	"a message was removed, or is from another branch": ({ text }, model) =>
		without(marksIn(text, "UA"), model.said, model.broughtAlong),
	"a summary was undone, edited out, or is from another branch": ({ text }, model) =>
		without(
			marksIn(text, "SE").filter((mark) => model.wasStored(mark)),
			model.checkpoint?.marks ?? [],
			model.broughtAlong,
		),
};

/** Each throws if something is wrong. `requests` are those of the step. */
export const OF_STEP: Record<string, (world: World, requests: RecordedRequest[]) => unknown> = {
	"calls are bounded"(_world, requests) {
		const agents = requests.filter(({ kind }) => kind === "agent").length;
		assert.ok(agents <= MOST_AGENT_CALLS && requests.length - agents <= MOST_SIDE_CALLS, `${requests.length} calls`);
	},
	"requests are well formed"(_world, requests) {
		const refusals = requests.flatMap(({ refusal }) => refusal ?? []);
		assert.deepEqual(
			refusals.filter((refusal) => !/overflow/i.test(JSON.stringify(refusal))),
			[],
		);
	},
	"no handler throws": ({ pi }) => assert.deepEqual(pi.extensionErrors, []),
	async "plain Pi reads the same conversation from the file"({ pi, model }) {
		const { sessionFile } = await pi.state();
		if (!existsSync(sessionFile)) return;
		const shown = ({ messages }) =>
			messages.flatMap(({ role, summary, content }) =>
				role === "system" ? [] : [role, marksIn(summary ?? content, "UASEP")],
			);
		const stored = buildSessionContext(readEntries(sessionFile), model.branch.at(-1)?.id ?? null);
		assert.deepEqual(shown(await pi.send({ type: "get_messages" })), shown(stored));
	},
};
