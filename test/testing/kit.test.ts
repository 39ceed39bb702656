import { expect, test } from "vitest";
import { definePlugin } from "../../src/index.ts";
import { compact, conversation, failedCompaction, sixSections } from "../../src/testing/index.ts";

const counter = definePlugin({
	name: "counter",
	apply(hooks) {
		hooks.annotate.tap((sections, run) => {
			const count = Number(run.state?.data ?? 0) + 1;
			run.setState({ v: 1, data: count });
			return [...sections, { id: "count", title: "Count", body: `Compaction ${count}` }];
		});
	},
});

test("every kind of message before the cut reaches the stages, and nothing after it", async () => {
	const chat = conversation().user("first draft", { images: 1 });
	chat
		.edit(chat.lastId, "edited")
		.thinking("pondering", "answer")
		.tool("read", { path: "a.ts" }, "contents")
		.failedTool("bash", { command: "make" }, "no rule")
		.shell("ls", "a.ts")
		.shell("cat private", "hidden", { hidden: true })
		.customMessage("note", "a notice")
		.customEntry("data", { unseen: true })
		.cut()
		.user("kept");
	const { items, requests, checkpoint } = await compact(chat, { plugin: counter });
	expect(items.map(({ kind }) => kind).join(" ")).toBe("user thinking assistant call result call result shell notice");
	expect(items[6].failed).toBe(true);
	expect(requests[0].text).toContain("edited");
	expect(requests[0].text).not.toContain("first draft");
	expect(checkpoint.firstKeptEntryId).toBe(chat.lastId);
});

test("a committed result carries the text and the state into the next compaction", async () => {
	const first = await compact(conversation().user("one"), { plugin: counter, replies: [sixSections("MARKER")] });
	const second = await compact(first.commit().assistant("two"), { plugin: counter });
	expect(second.sections).toEqual({ count: "Compaction 2" });
	expect(second.state.counter).toEqual({ v: 1, data: 2 });
	expect(second.span.previous).toContain("MARKER");
	expect(second.trace.map(({ plugin }) => plugin)).toContain("counter");
});

test("replies answer in order, and the settings can name another model", async () => {
	const { requests, summary } = await compact(conversation().user("hi"), {
		models: [{ provider: "other", id: "small" }],
		settings: { model: "other/small" },
		instructions: "mind the gap",
		replies: [
			{ text: sixSections(), stopReason: "length" },
			{ toolCall: { name: "read" } },
			(r) => sixSections(r.model.id),
		],
	});
	expect(requests.map(({ model }) => model.provider)).toEqual(["other", "other", "test"]);
	expect(requests[0].text).toContain("mind the gap");
	expect(summary).toContain(sixSections("model"));
});

test("a failed compaction gives its error and its requests", async () => {
	const chat = conversation().user("hi");
	const { error, requests } = await failedCompaction(chat, { replies: [{ status: 401, error: "bad key" }] });
	expect(error.message).toContain("401 bad key");
	expect(requests).toHaveLength(1);
	await expect(failedCompaction(chat)).rejects.toThrow("expected to fail");
});

test("a matcher takes effect in the minimal pipeline", async () => {
	const plugin = { name: "tickets", apply: (hooks) => hooks.protect.tap((text) => text.match(/SHOP-\d+/g)) };
	const { summary, warnings } = await compact(conversation().user("Fix SHOP-42."), { plugin });
	expect(summary).toContain("- SHOP-42");
	expect(warnings).toEqual([]);
});
