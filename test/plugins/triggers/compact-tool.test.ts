import { expect, test } from "vitest";
import { conversation, withLiveSession } from "../../../src/testing/index.ts";

const config = { plugins: { "compact-tool": { use: "builtin:compact-tool" } } };
const CALL = { toolCall: { name: "compact" } };
const long = () =>
	conversation().user("Port it.").assistant("word ".repeat(30_000)).user("Next.").assistant("word ".repeat(17_000));

test("the agent's call is followed by one compaction, and the run goes on", () =>
	withLiveSession(long(), { config }, async (pi) => {
		await pi.prompt("Finish.", CALL);
		expect(pi.compactions()).toHaveLength(1);
		expect(pi.turns).toHaveLength(2);
		expect(pi.turns[1].text).toContain(pi.compactions()[0].summary);
	}));

test.each([
	["there is too little", conversation().user("Hi").assistant("Hello"), {}, "Too little"],
	["compaction is off", long(), { compaction: { enabled: false } }, "switched off"],
])("the agent is told when %s", (_why, chat, piSettings, reason) =>
	withLiveSession(chat, { config, piSettings }, async (pi) => {
		await pi.prompt("Finish.", CALL);
		expect(pi.compactions()).toEqual([]);
		expect(pi.turns[1].text).toContain(reason);
	}),
);

test("no preset has the tool", () =>
	withLiveSession(long(), { preset: "instant" }, async ({ session }) => {
		expect(session.getActiveToolNames()).toEqual(["recall"]);
	}));
