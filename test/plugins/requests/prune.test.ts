import { expect, test } from "vitest";
import { APIS, callTool, createBed, emit } from "../../bed/index.ts";

const CONFIG = {
	".pi-compactionrc.yaml": "plugins: { prune: { use: builtin:prune, options: { batchTokens: 20000 } } }",
};
const STUB = /call recall with id "(\w+)"/g;

async function start({ preset = "instant", ...options } = {}) {
	const bed = await createBed({ smartCompaction: { preset }, agentFiles: CONFIG, ...options });
	const session = bed
		.session()
		.user("Look around.")
		.tool("bash", { command: "a" }, `NEEDLE-1 ${"hay ".repeat(500)}`);
	session.tool("bash", { command: "b" }, `HIDDEN-2 ${"hay ".repeat(500)}`).contextEdit(session.lastId, "removed");
	session.tool("write", { path: "a.ts", content: `ARGUMENT-3 ${"hay ".repeat(500)}` }, "Written");
	const pi = await bed.sdk({ session: session.assistant("Seen."), ui: true });
	bed.provider.agent.queue(...Array.from({ length: 25 }, () => emit(10_000)));
	await pi.prompt("Work.");
	return { bed, pi, turns: bed.provider.requestsOf("agent") };
}

test.each(APIS)("on %s, old output and arguments are cleared in rare batches, from requests only", async (api) => {
	const { pi, turns } = await start({ api });
	expect(turns.at(-1).text).not.toMatch(/NEEDLE-1|ARGUMENT-3/);
	expect(turns.at(-1).text).toContain("Look around.");
	expect(turns.slice(2).filter(({ usage, tokens }) => usage.cacheRead < tokens / 2).length).toBeLessThanOrEqual(2);
	expect(JSON.stringify(await pi.entries())).toContain("NEEDLE-1");
	expect(await pi.compactions()).toEqual([]);
});

test("after a restart the same messages are cleared, and recall reads them but not what an edit removed", async () => {
	const { bed, pi: first, turns } = await start();
	const [[, id]] = turns.at(-1).text.matchAll(STUB);
	const pi = await first.restart();
	bed.provider.agent.queue(callTool("recall", { id }));
	await pi.prompt("Look it up.");
	const [before, after] = bed.provider.requestsOf("agent").slice(-2);
	expect(before.text).not.toContain("NEEDLE-1");
	expect(after.text).toContain("NEEDLE-1");
	expect(await pi.command("/smart-compaction recall ARGUMENT-3")).toContain("ARGUMENT-3 hay");
	expect(await pi.command("/smart-compaction recall HIDDEN")).toContain("No match");
});

test("without recall nothing is cleared, and the user is told once", async () => {
	const { pi, turns } = await start({ preset: "default" });
	expect(turns.at(-1).text).toContain("NEEDLE-1");
	expect(pi.notifications).toMatchObject([{ message: expect.stringContaining("without the recall tool") }]);
});

test("a result of recall stays, since recall would not give it back", async () => {
	const bed = await createBed({ smartCompaction: { preset: "instant" }, agentFiles: CONFIG });
	const session = bed.session().user("Look it up.");
	session.tool("recall", { query: "a" }, `RECALLED ${"hay ".repeat(500)}`).assistant("Seen.");
	const pi = await bed.sdk({ session });
	bed.provider.agent.queue(...Array.from({ length: 25 }, () => emit(10_000)));
	await pi.prompt("Work.");
	const { text } = bed.provider.lastRequest("agent");
	expect(text).toContain("Cleared to save room");
	expect(text.includes("RECALLED")).toBe(true);
});

test("a cleared argument is gone from the call, so repeating the call writes nothing of ours", async () => {
	const { bed, pi, turns } = await start();
	const { messages, text } = turns.at(-1);
	const { args } = messages.flatMap(({ toolCalls }) => toolCalls).find(({ name }) => name === "write");
	expect(args).toEqual({ path: "a.ts" });
	expect(text).toMatch(/made with \\?"content\\?" too.*call recall with id/);
	bed.write("a.ts", "The user's.");
	bed.provider.agent.queue(callTool("write", args));
	await pi.prompt("Write it again.");
	expect(bed.read("a.ts")).toBe("The user's.");
});
