import { describe, expect, test } from "vitest";
import { callTool, createBed } from "../../bed/index.ts";
import { generateSession } from "../../bed/sessions/generate.ts";

const DETAIL = "listening on quokka-7.internal:8443";

async function setUp(preset = "instant") {
	const bed = await createBed({ smartCompaction: { preset }, settings: { compaction: { keepRecentTokens: 500 } } });
	const noise = "starting up\n".repeat(2000);
	const session = bed.session().user("Start it.").tool("bash", { command: "./serve" }, `${noise}${DETAIL}\n${noise}`);
	const id = session.lastId;
	generateSession({ tokens: session.tokens + 4000 }, session);
	const isOffered = async (pi) => {
		await pi.prompt("Hello.");
		return JSON.stringify(bed.provider.lastRequest("agent").tools).includes('"recall"');
	};
	const recall = async (pi, args) => {
		bed.provider.agent.queue(callTool("recall", args));
		await pi.prompt("Look it up.");
		return (await pi.entries()).findLast(({ message }) => message?.role === "toolResult").message.content[0].text;
	};
	return { bed, session, id, isOffered, recall };
}

describe("the recall tool", () => {
	test.each(["instant", "extractive"])("in %s, finds and reads what the checkpoint left out", async (preset) => {
		const { bed, session, id, recall } = await setUp(preset);
		const pi = await bed.sdk({ session, ui: true });
		const { summary } = await pi.compact();
		expect(summary).toContain("use the `recall` tool");
		expect(summary).not.toContain(DETAIL);

		const hits = await recall(pi, { query: "quokka port", id: "", page: 0 });
		expect(hits).toContain(DETAIL);
		expect(await recall(pi, { id, page: Number(/, page (\d+)/.exec(hits)[1]) })).toContain(DETAIL);
		expect(await recall(pi, {})).toContain("Give `query` to search, or `id`");
		expect(await pi.command("/smart-compaction recall quokka")).toContain(DETAIL);
		expect(await pi.command("/smart-compaction recall")).toContain("Usage: /smart-compaction recall [--all] <query>");
	});

	test("a fork searches its own history", async () => {
		const { bed, session, recall } = await setUp();
		const forkAt = session.user("Kept.").compaction("First.").user("Try the wombat.").lastId;
		const pi = await bed.rpc({ session: session.assistant("Tried.").user("Kept too.").compaction("Second.") });
		expect(await recall(pi, { query: "wombat" })).toContain("Try the wombat.");
		await pi.send({ type: "fork", entryId: forkAt });
		expect(await recall(pi, { query: "wombat" })).toContain("No match");
		expect(await recall(pi, { query: "quokka" })).toContain(DETAIL);
	});

	test("the checkpoint does not name a tool that the agent lacks", async () => {
		const { bed, session } = await setUp();
		const pi = await bed.rpc({ session, args: ["--tools", "read,bash"] });
		expect((await pi.compact()).summary).not.toContain("`recall`");
	});

	test("another extension's tool of that name is left alone", async () => {
		const { bed, session, recall } = await setUp();
		const theirs = `export default (pi) => pi.registerTool({
			name: "recall", label: "Memory", description: "Their memory.", parameters: { type: "object", properties: {} },
			execute: async () => ({ content: [{ type: "text", text: "Theirs." }] }),
		});`;
		const pi = await bed.sdk({ session, after: [theirs], ui: true });
		expect((await pi.compact()).summary).not.toContain("`recall`");
		expect(await recall(pi, {})).toBe("Theirs.");
		expect(await pi.command("/smart-compaction")).toContain("another extension has a tool");
	});
});

describe("the tool follows the preset", () => {
	test("through switches, reloads and restarts", async () => {
		const { bed, isOffered } = await setUp();
		let pi = await bed.sdk({ ui: true });
		for (const [form, expected] of [
			["preset default", false],
			["preset instant", true],
			["preset extractive", true],
			["disable", false],
			["enable", true],
		] as const) {
			await pi.command(`/smart-compaction ${form}`);
			expect(await isOffered(pi), form).toBe(expected);
			await pi.session.reload();
			expect(await isOffered(pi), `${form}, reloaded`).toBe(expected);
			pi = await pi.restart();
			expect(await isOffered(pi), `${form}, restarted`).toBe(expected);
		}
	});

	test("when /tree goes back to a time of another preset", async () => {
		const { bed, isOffered } = await setUp();
		const pi = await bed.sdk({ ui: true });
		await pi.prompt("With the tool.");
		const withTool = pi.session.sessionManager.getLeafId();
		await pi.command("/smart-compaction preset default");
		await pi.prompt("Without it.");
		const without = pi.session.sessionManager.getLeafId();

		await pi.session.navigateTree(withTool);
		expect(await isOffered(pi)).toBe(false);
		await pi.command("/smart-compaction preset instant");
		await pi.session.navigateTree(without);
		expect(await isOffered(pi)).toBe(true);
	});
});
